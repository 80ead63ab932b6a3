/* The heat map of the bytes between ranks. Its scale is logarithmic, since a halo and a reduction
 * differ by many orders of magnitude. */
const HEAT = ["#eef6d5", "#a5dbb8", "#45b3c2", "#2576b4", "#24368f", "#0d1c4f"].map(channelsOf);
const TRAFFIC_KINDS = {messages: "Messages", collectives: "Collectives", oneSided: "One-sided"};

function heatColour(share) {
  const place = clamp(share, 0, 1) * (HEAT.length - 1);
  const below = Math.min(Math.floor(place), HEAT.length - 2);
  const above = HEAT[below + 1];
  return HEAT[below].map((low, channel) => low + (place - below) * (above[channel] - low));
}

class HeatMap {
  static LEFT = 52;
  static TOP = 38;
  static SCALE_ROOM = 96;

  constructor(canvas) {
    const {traffic} = profile, kinds = Object.keys(TRAFFIC_KINDS);
    Object.assign(this, {canvas, each: traffic.ranksPerRow});
    this.size = Math.ceil(profile.ranks.length / this.each);
    const all = traffic.messages.map((_, cell) => sum(kinds.map(kind => traffic[kind][cell])));
    this.buttons = [["All", all], ...kinds.map(kind => [TRAFFIC_KINDS[kind], traffic[kind]])].map(
      ([title, bytes], index) => element("button", {
        disabled: index > 0 && sum(bytes) === 0,
        onclick: () => this.choose(index, bytes),
      }, title));
    byId("traffic-kinds").append(...this.buttons);
    canvas.onpointermove = event =>
      showTooltip(event, this.describeAt(event.offsetX, event.offsetY));
    canvas.onpointerleave = event => showTooltip(event, null);
    addEventListener("resize", () => this.draw());
    this.choose(0, all);
  }

  choose(index, bytes) {
    this.buttons.forEach((button, at) => { button.ariaPressed = at === index; });
    this.bytes = bytes;
    byId("traffic-note").textContent = `${formatBytes(sum(bytes))} in all.` +
      (this.each > 1 ? ` Each row and each column stands for ${this.each} ranks.` : "");
    this.draw();
  }

  ranksOf(index) {
    const first = index * this.each, last = Math.min(first + this.each, profile.ranks.length) - 1;
    return last > first ? `ranks ${first}-${last}` : `rank ${first}`;
  }

  describeAt(x, y) {
    const to = Math.floor((x - HeatMap.LEFT) / this.cell);
    const from = Math.floor((y - HeatMap.TOP) / this.cell);
    if (Math.min(from, to) < 0 || Math.max(from, to) >= this.size)
      return null;
    return [formatBytes(this.bytes[from * this.size + to]),
            `from ${this.ranksOf(from)} to ${this.ranksOf(to)}`];
  }

  draw() {
    const {LEFT, TOP, SCALE_ROOM} = HeatMap, {size, bytes} = this;
    const side = clamp(this.canvas.clientWidth - LEFT - SCALE_ROOM, 100, Math.min(size * 90, 460));
    const context = prepareCanvas(this.canvas, TOP + side + 8);
    const most = bytes.reduce((a, b) => Math.max(a, b), 1);
    const least = bytes.reduce((a, b) => b > 0 ? Math.min(a, b) : a, most / 10);
    const shareOf = amount => Math.log(amount / least) / Math.log(most / least);
    const empty = channelsOf(colour("desk"));
    this.cell = side / size;
    drawCells(context, size, size, (to, from) => {
      const amount = bytes[from * size + to];
      return amount > 0 ? heatColour(shareOf(amount)) : empty;
    }, LEFT, TOP, side, side);
    this.drawGrid(context, side, shareOf);
    this.drawAxes(context, side);
    if (sum(bytes) === 0)
      return;
    drawCells(context, 1, 64, (_, row) => heatColour(1 - row / 63),
              LEFT + side + 18, TOP, 12, side);
    context.textAlign = "left";
    for (const share of [0, 0.5, 1])
      context.fillText(formatBytes(least * (most / least) ** share), LEFT + side + 36,
                       TOP + 6 + (1 - share) * (side - 12));
  }

  /* Large cells get borders, and their amounts. */
  drawGrid(context, side, shareOf) {
    const {LEFT, TOP} = HeatMap, {size, cell} = this;
    context.fillStyle = colour("paper");
    for (let line = 1; cell >= 10 && line < size; line++) {
      context.fillRect(Math.round(LEFT + line * cell) - 1, TOP, 1, side);
      context.fillRect(LEFT, Math.round(TOP + line * cell) - 1, side, 1);
    }
    context.textAlign = "center";
    for (const [at, amount] of cell >= 48 ? this.bytes.entries() : []) {
      context.fillStyle = colour(shareOf(amount) > 0.5 ? "paper" : "ink");
      context.fillText(amount > 0 ? formatBytes(amount) : "", LEFT + (at % size + 0.5) * cell,
                       TOP + (Math.floor(at / size) + 0.5) * cell);
    }
  }

  drawAxes(context, side) {
    const {LEFT, TOP} = HeatMap, perRank = this.cell / this.each, step = roundStep(26 / perRank);
    context.fillStyle = colour("quiet");
    for (let rank = 0; rank < profile.ranks.length; rank += step) {
      context.textAlign = "center";
      context.fillText(rank, LEFT + (rank + 0.5) * perRank, TOP - 10);
      context.textAlign = "right";
      context.fillText(rank, LEFT - 8, TOP + (rank + 0.5) * perRank);
    }
    context.textAlign = "center";
    context.fillText("to rank", LEFT + side / 2, 8);
    context.save();
    context.translate(8, TOP + side / 2);
    context.rotate(-Math.PI / 2);
    context.fillText("from rank", 0, 0);
    context.restore();
  }
}
