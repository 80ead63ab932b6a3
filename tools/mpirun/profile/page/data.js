/* Reads the profile that page.c has written. Times are nanoseconds from its start. The long lists
 * are flat, with a few numbers for each item:
 *
 *   ranks[].tracks[]  a call: the gap before it, its length, its waiting, site, the awaited rank
 *   ranks[].samples   a run of equal samples: how many, state, site, the cause of the waiting
 *   messages          sender, receiver, when it was sent, the time until its receipt, bytes, tag
 *   windows           start, end. They have every call, and samples stand for the time between
 *                     them. With null, the whole run has every call.
 */
const profile = JSON.parse(document.getElementById("data").textContent);

const ABSENT = 0, COMPUTING = 1, TRANSFER = 2, WAITING = 3, STATES = 4;
const NOBODY = -1;

/* Makes an object of each item of a flat list. `make` has a parameter for each of its numbers. */
function itemsOf(list, make) {
  const items = [];
  for (let at = 0; at < list.length; at += make.length)
    items.push(make(...list.slice(at, at + make.length)));
  return items;
}

const isSummarised = profile.windows !== null;
const windows = itemsOf(profile.windows ?? [0, profile.duration], (start, end) => ({start, end}));
const betweenWindows = [...windows, {start: profile.duration}].map(
  (next, index) => ({start: index > 0 ? windows[index - 1].end : 0, end: next.start}));

const messages = itemsOf(profile.messages, (from, to, sent, delay, bytes, tag) =>
  ({from, to, sent, received: sent + delay, bytes, tag}));

/* Adds the parts of a segment that lie within any of the spans. */
function addWithin(segments, spans, segment) {
  for (const span of spans) {
    const start = Math.max(segment.start, span.start), end = Math.min(segment.end, span.end);
    if (start < end)
      segments.push(start === segment.start && end === segment.end ? segment
                                                                   : {...segment, start, end});
  }
}

function addCalls(segments, rank, track, isFirstTrack) {
  let time = 0, lastSite = null;
  const add = (start, end, state, site, other, call) =>
    addWithin(segments, windows, {start, end, state, site, other, call});
  const calls = itemsOf(track, (gap, length, waited, site, awaited) =>
    ({gap, length, waited, site, awaited}));
  for (const call of calls) {
    const {length, waited, site, awaited} = call, start = time + call.gap;
    if (isFirstTrack || lastSite !== null) {
      /* The call before is not known if it lay between two windows. */
      const follows = windows.some(span => span.start <= time && start <= span.end);
      add(Math.max(time, rank.start), start, COMPUTING, follows ? lastSite : null, NOBODY, null);
    }
    add(start, start + waited, WAITING, site, awaited, call);
    add(start + waited, start + length, TRANSFER, site, awaited, call);
    time = start + length;
    lastSite = site;
  }
  if (isFirstTrack)
    add(Math.max(time, rank.start), rank.end, COMPUTING, lastSite, NOBODY, null);
}

function addSamples(segments, rank) {
  let start = profile.firstSample - profile.samplePeriod / 2;
  const runs = itemsOf(rank.samples, (count, state, site, other) => ({count, state, site, other}));
  for (const {count, state, site, other} of runs) {
    const end = start + count * profile.samplePeriod;
    if (state !== ABSENT)
      addWithin(segments, betweenWindows, {start, end, state, site, other, sampled: true});
    start = end;
  }
}

/* The timeline has a row for each rank, and further ones where its threads were in MPI at once. A
 * row's segments follow each other in time. */
const rows = [], firstRowOfRank = [];
profile.ranks.forEach((rank, number) => {
  firstRowOfRank.push(rows.length);
  (rank.tracks.length > 0 ? rank.tracks : [[]]).forEach((track, index) => {
    const segments = [];
    addCalls(segments, rank, track, index === 0);
    if (index === 0 && isSummarised) {
      addSamples(segments, rank);
      segments.sort((a, b) => a.start - b.start);
    }
    rows.push({rank: number, track: index, segments});
  });
});

/* The index of a row's first segment that ends after `time`. */
function segmentIndexAt(row, time) {
  let low = 0, high = row.segments.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (row.segments[middle].end <= time)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

function segmentAt(row, time) {
  const segment = row.segments[segmentIndexAt(row, time)];
  return segment?.start <= time ? segment : null;
}

const sum = numbers => numbers.reduce((total, number) => total + number, 0);

/* A thread that is in MPI beside another adds its time to the rank's. */
const timeOfRank = rank => rank.end - rank.start + rank.overlap;
const totalTime = sum(profile.ranks.map(timeOfRank));
