/* Draws the part of the timeline that is in view. A pixel's colour is a mixture of all that
 * happened within it, so that nothing is lost or stands out by chance at any zoom. */
const LEFT = 66, TOP = 28;
const TALLEST_ROW = 34, TALLEST_PLOT = 520;
const MOST_ARROWS = 500;

/* Rows count in fractions, so that they pan smoothly. */
class View {
  constructor() {
    this.height = Math.min(rows.length * TALLEST_ROW, TALLEST_PLOT);
    this.width = 1;
    this.showAll();
  }

  showAll() {
    Object.assign(this, {start: 0, span: profile.duration, firstRow: 0, rowCount: rows.length});
  }

  showTime(start, span) {
    this.span = clamp(span, 100, profile.duration);
    this.start = clamp(start, 0, profile.duration - this.span);
  }

  showRows(firstRow, rowCount) {
    this.rowCount = clamp(rowCount, this.height / TALLEST_ROW, rows.length);
    this.firstRow = clamp(firstRow, 0, rows.length - this.rowCount);
  }

  /* These keep the given pixel where it is. */
  zoomTime(factor, x = LEFT + this.width / 2) {
    const time = this.timeAt(x);
    this.showTime(0, this.span / factor);
    this.showTime(time - (x - LEFT) / this.width * this.span, this.span);
  }

  zoomRows(factor, y = TOP + this.height / 2) {
    const row = this.rowAt(y);
    this.showRows(0, this.rowCount / factor);
    this.showRows(row - (y - TOP) / this.rowHeight, this.rowCount);
  }

  /* Moves the contents by so many pixels. */
  pan(right, down) {
    this.showTime(this.start - right / this.width * this.span, this.span);
    this.showRows(this.firstRow - down / this.rowHeight, this.rowCount);
  }

  get end() { return this.start + this.span; }
  get rowHeight() { return this.height / this.rowCount; }
  get topRow() { return Math.floor(this.firstRow); }
  get endRow() { return Math.min(Math.ceil(this.firstRow + this.rowCount), rows.length); }
  xOf(time) { return LEFT + (time - this.start) / this.span * this.width; }
  yOf(row) { return TOP + (row - this.firstRow) * this.rowHeight; }
  timeAt(x) { return this.start + (x - LEFT) / this.width * this.span; }
  rowAt(y) { return this.firstRow + (y - TOP) / this.rowHeight; }
}

function* segmentsInView(view, row) {
  for (let at = segmentIndexAt(row, view.start); row.segments[at]?.start < view.end; at++)
    yield row.segments[at];
}

/* Adds to `amounts`, for each column and state, how much of the column the row spent in it. */
function addAmounts(amounts, view, row) {
  for (const segment of segmentsInView(view, row)) {
    const left = Math.max(view.xOf(segment.start) - LEFT, 0);
    const right = Math.min(view.xOf(segment.end) - LEFT, view.width);
    for (let column = Math.floor(left); column < right; column++)
      amounts[column * STATES + segment.state] +=
        Math.min(right, column + 1) - Math.max(left, column);
  }
}

/* Rows that are thinner than a pixel share a band. */
function drawStates(context, view) {
  const rowsPerBand = Math.ceil(1 / view.rowHeight);
  const bands = [];
  for (let first = view.topRow; first < view.endRow; first += rowsPerBand) {
    const amounts = new Float32Array(view.width * STATES);
    for (const row of rows.slice(first, first + rowsPerBand))
      addAmounts(amounts, view, row);
    bands.push({amounts, rowCount: Math.min(rowsPerBand, rows.length - first)});
  }
  const palette = ["paper", "computing", "transfer", "waiting"].map(colour).map(channelsOf);
  const mixed = [0, 0, 0];
  const mixture = (column, band) => {
    const {amounts, rowCount} = bands[band];
    for (let channel = 0; channel < 3; channel++) {
      mixed[channel] = palette[ABSENT][channel];
      for (let state = COMPUTING; state < STATES; state++)
        mixed[channel] += amounts[column * STATES + state] / rowCount *
                          (palette[state][channel] - palette[ABSENT][channel]);
    }
    return mixed;
  };
  drawCells(context, view.width, bands.length, mixture, LEFT, view.yOf(view.topRow), view.width,
            bands.length * rowsPerBand * view.rowHeight);

  context.fillStyle = colour("paper");
  const gap = view.rowHeight >= 20 ? 4 : view.rowHeight >= 5 ? 1 : 0;
  for (let row = view.topRow; gap > 0 && row <= view.endRow; row++)
    context.fillRect(LEFT, Math.round(view.yOf(row) - gap / 2), view.width, gap);
}

function drawNames(context, view) {
  context.textAlign = "left";
  for (let row = view.topRow; view.rowHeight >= 16 && row < view.endRow; row++) {
    for (const segment of segmentsInView(view, rows[row])) {
      const left = Math.max(view.xOf(segment.start), LEFT) + 5;
      const room = Math.min(view.xOf(segment.end), LEFT + view.width) - left - 4;
      if (room < 30 || segment.site === null)
        continue;
      const {call, place} = profile.sites[segment.site], brief = call.replace("MPI_", "");
      const names =
        segment.state === COMPUTING ? [`after ${place}`] : [`${brief}  ${place}`, brief];
      const name = names.find(text => context.measureText(text).width <= room);
      context.fillStyle = colour(segment.state === COMPUTING ? "quiet" : "paper");
      context.fillText(name ?? "", left, view.yOf(row + 0.5));
    }
  }
}

/* Once a sample is wide enough to be taken for a call, the time between the windows is hatched. */
function drawHatching(context, view) {
  if (!isSummarised || profile.samplePeriod / view.span * view.width < 4)
    return;
  context.save();
  context.beginPath();
  for (const {start, end} of betweenWindows) {
    const left = clamp(view.xOf(start), LEFT, LEFT + view.width);
    context.rect(left, TOP, clamp(view.xOf(end), LEFT, LEFT + view.width) - left, view.height);
  }
  context.clip();
  context.beginPath();
  for (let x = LEFT - view.height; x < LEFT + view.width; x += 9) {
    context.moveTo(x, TOP + view.height);
    context.lineTo(x + view.height, TOP);
  }
  context.strokeStyle = `${colour("paper")}90`;
  context.stroke();
  context.restore();
}

function arrowOf(view, message) {
  return {message, x0: view.xOf(message.sent), y0: view.yOf(firstRowOfRank[message.from] + 0.5),
          x1: view.xOf(message.received), y1: view.yOf(firstRowOfRank[message.to] + 0.5)};
}

function messagesInView(view) {
  const shows = rank => firstRowOfRank[rank] >= view.topRow && firstRowOfRank[rank] < view.endRow;
  return messages.filter(message => message.received >= view.start && message.sent <= view.end &&
                                    (shows(message.from) || shows(message.to)));
}

function drawArrows(context, view, arrows) {
  const head = clamp(view.rowHeight / 3, 4, 7);
  context.strokeStyle = context.fillStyle = colour("ink");
  context.globalAlpha = arrows.length > 150 ? 0.45 : 0.8;
  for (const {x0, y0, x1, y1} of arrows) {
    const angle = Math.atan2(y1 - y0, x1 - x0);
    context.beginPath();
    context.moveTo(x0, y0);
    context.lineTo(x1, y1);
    context.stroke();
    context.beginPath();
    context.moveTo(x1, y1);
    for (const side of [-0.42, 0.42])
      context.lineTo(x1 - head * Math.cos(angle + side), y1 - head * Math.sin(angle + side));
    context.fill();
  }
}

function drawAxes(context, view) {
  const step = roundStep(view.span / view.width * 110);
  context.textAlign = "left";
  context.fillStyle = colour("quiet");
  for (let time = Math.ceil(view.start / step) * step; time < view.end; time += step) {
    const x = Math.round(view.xOf(time)), text = formatMoment(time, step);
    context.fillRect(x, 4, 1, 15);
    if (x + 5 + context.measureText(text).width < LEFT + view.width)
      context.fillText(text, x + 5, 11);
  }

  const rankStep = roundStep(18 / view.rowHeight);
  context.textAlign = "right";
  for (let row = view.topRow; row < view.endRow; row++) {
    const {rank, track} = rows[row], y = view.yOf(row + 0.5);
    const isLabelled = track === 0 ? rank % rankStep === 0 : rankStep === 1;
    if (isLabelled && y >= TOP && y < TOP + view.height - 4)
      context.fillText(track === 0 ? `rank ${rank}` : "thread", LEFT - 8, y);
  }

  context.fillStyle = colour("window");
  for (const {start, end} of isSummarised ? windows : []) {
    const left = Math.max(view.xOf(start), LEFT);
    const right = Math.min(view.xOf(end), LEFT + view.width);
    if (right > left)
      context.fillRect(left, TOP - 7, Math.max(right - left, 3), 5);
  }
}

/* Returns how many messages are in view, and the arrows, of which there are none if those are too
 * many to tell apart. */
function drawTimeline(canvas, view) {
  const context = prepareCanvas(canvas, TOP + view.height);
  view.width = Math.max(canvas.clientWidth - LEFT, 1);
  drawAxes(context, view);
  context.beginPath();
  context.rect(LEFT, TOP, view.width, view.height);
  context.clip();
  drawStates(context, view);
  drawHatching(context, view);
  drawNames(context, view);
  const shown = messagesInView(view);
  const arrows = shown.length <= MOST_ARROWS ? shown.map(message => arrowOf(view, message)) : [];
  drawArrows(context, view, arrows);
  return {messageCount: shown.length, arrows};
}
