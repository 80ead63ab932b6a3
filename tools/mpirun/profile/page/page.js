/* Fills in the page: the verdict, the notices and the tables. */
const FIRST_SITES = 12, SHOWN_RANKS = 14;

function showNotice(id, text) {
  Object.assign(byId(id), {textContent: text, hidden: !text});
}

function showHeader() {
  const nodes = new Set(profile.ranks.map(rank => rank.node)).size;
  document.title = `${profile.command} - Lamina report`;
  Object.assign(byId("command"), {textContent: profile.command, title: profile.command});
  byId("facts").textContent = [
    `${counted(profile.ranks.length, "rank")} on ${counted(nodes, "node")}`,
    formatTime(profile.duration), counted(profile.calls, "call")].join(" · ");
}

/* A sentence, with the places that it names set as code. */
function markPlaces(sentence) {
  const places = profile.sites.map(site => site.place).sort((a, b) => b.length - a.length);
  const parts = [];
  for (let rest = sentence; rest;) {
    const end = rest.includes(" at ") ? rest.indexOf(" at ") + " at ".length : rest.length;
    const place = places.find(each => rest.startsWith(each, end)) ?? "";
    parts.push(rest.slice(0, end), place && element("code", {}, place));
    rest = rest.slice(end + place.length);
  }
  return parts;
}

function showVerdict(timeline) {
  byId("summary").textContent = profile.summary;
  const missing = profile.ranks.length - profile.profiledRanks;
  showNotice("caveat", [
    profile.finalized ? "" : "The job was ended early, and this is its profile until then.",
    missing > 0 ? `${counted(missing, "rank")} sent no profile.` : "",
  ].join(" ").trim());
  byId("crowded").hidden = !profile.crowded || profile.causes.length === 0;

  const inMpi = sum(profile.sites.map(site => site.time));
  const waiting = sum(profile.sites.map(site => site.waiting));
  const shares = {computing: Math.max(totalTime - inMpi, 0), transfer: inMpi - waiting, waiting};
  const meanings = {computing: "computing", transfer: "transfer, and other work in MPI",
                    waiting: "waiting for another rank"};
  fillBar(byId("shares"), shares, sum(Object.values(shares)));
  for (const [className, time] of Object.entries(shares))
    byId("legend").append(element("span", {}, element("i", {className}),
      element("b", {}, formatShare(time, totalTime)), ` ${meanings[className]}`));

  for (const cause of profile.causes)
    byId("causes").append(element("li", {},
      element("span", {className: "cost", title: "of all ranks' time"},
              formatShare(cause.waiting, totalTime)),
      element("span", {className: "text"}, ...markPlaces(`R${cause.text.slice(1)}`)),
      element("button", {onclick: () => timeline.showExample(cause.exampleRank, cause.exampleTime)},
              "Show")));
}

function showTimelineNotes() {
  if (isSummarised)
    showNotice("summarised",
      `This timeline is a summary of ${counted(profile.calls, "call")}. It has a sample of every ` +
      `rank each ${formatTime(profile.samplePeriod)}, and all calls and messages in ` +
      `${counted(windows.length, "window")}, marked green. The tables count every call.`);
  if (profile.clockError > 0)
    byId("clocks").textContent =
      `The nodes' clocks are aligned to within ${formatTime(profile.clockError)}.`;
}

function sizeHistogram(site) {
  const most = Math.max(...site.sizeClasses);
  const histogram = element("div", {className: "histogram"});
  site.sizeClasses.forEach((count, power) => {
    const title = `${counted(count, "message")} from ${formatBytes(power > 0 ? 4 ** power : 0)} on`;
    histogram.appendChild(element("i", {className: count > 0 ? "used" : "", title}))
      .style.height = `${100 * count / most}%`;
  });
  return histogram;
}

function describeSizes(site) {
  const least = formatBytes(site.leastBytes), most = formatBytes(site.mostBytes);
  return least === most ? least : `${least} to ${most}`;
}

function showSites() {
  const mean = time => time > 0 ? formatTime(time / profile.profiledRanks) : "";
  const transfer = site => site.time - site.waiting, longest = profile.sites[0]?.time;
  const ifMessages = cell => site => site.messages > 0 ? cell(site) : "";
  const table = new SortedTable(byId("sites"), [
    {title: "Place", left: true, value: site => site.place,
     cell: site => element("code", {title: site.place}, site.place)},
    {title: "Call", left: true, value: site => site.call, cell: site => site.call},
    {title: "Calls", value: site => site.calls, cell: site => formatCount(site.calls)},
    {title: "Share", value: site => site.time, cell: site => formatShare(site.time, totalTime)},
    {title: "", value: site => site.time,
     cell: site => makeBar({waiting: site.waiting, transfer: transfer(site)}, longest)},
    {title: "Waiting", value: site => site.waiting, cell: site => mean(site.waiting)},
    {title: "Transfer", value: transfer, cell: site => mean(transfer(site))},
    {title: "Longest rank", value: site => site.mostTime,
     cell: site => `${formatTime(site.mostTime)} on ${site.mostRank}`},
    {title: "Bytes", value: site => site.bytes, cell: ifMessages(site => formatBytes(site.bytes))},
    {title: "Message sizes", value: site => site.mostBytes, cell: ifMessages(describeSizes)},
    {title: "", value: site => site.mostBytes, cell: ifMessages(sizeHistogram)},
  ], profile.sites, 3, FIRST_SITES);
  Object.assign(byId("all-sites"), {
    hidden: profile.sites.length <= FIRST_SITES,
    textContent: `Show all ${formatCount(profile.sites.length)}`,
    onclick: event => {
      event.target.hidden = true;
      table.limit = Infinity;
      table.show();
    },
  });
}

function showRanks() {
  const computing = rank => Math.max(timeOfRank(rank) - rank.mpi, 0);
  const time = value => ({value, cell: rank => value(rank) > 0 ? formatTime(value(rank)) : ""});
  const partsOf = rank =>
    ({computing: computing(rank), transfer: rank.mpi - rank.waiting, waiting: rank.waiting});
  new SortedTable(byId("ranks"), [
    {title: "Rank", left: true, value: rank => rank.number, cell: rank => `${rank.number}`},
    {title: "Node", left: true, value: rank => rank.node, cell: rank => `n${rank.node}`},
    {title: "", value: computing,
     cell: rank => makeBar(partsOf(rank), sum(Object.values(partsOf(rank))))},
    {title: "Computing", ...time(computing)},
    {title: "Waiting", ...time(rank => rank.waiting)},
    {title: "Waiting caused", ...time(rank => rank.caused)},
  ], profile.ranks.map((rank, number) => ({...rank, number})), 5, SHOWN_RANKS);
  if (profile.ranks.length > SHOWN_RANKS)
    byId("ranks").after(element("p", {className: "quiet"},
      `These are the first ${SHOWN_RANKS} of ${formatCount(profile.ranks.length)}.`));
}

showHeader();
showTimelineNotes();
const timeline = new Timeline(byId("timeline"));
showVerdict(timeline);
showSites();
showRanks();
new HeatMap(byId("traffic"));
/* The page may have gained a scroll bar as it grew. */
timeline.draw();
