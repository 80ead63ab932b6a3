/* Numbers as text, and the pieces that the page is made of. Texts enter it only as text nodes. */
const byId = id => document.getElementById(id);
const clamp = (number, least, most) => Math.max(least, Math.min(number, most));

function withUnit(number, units) {
  let unit = 0;
  for (; Math.abs(number) >= 999.5 && unit < units.length - 1; unit++)
    number /= 1000;
  return `${number.toFixed(unit > 0 && number < 9.95 ? 1 : 0)} ${units[unit]}`;
}

const TIME_UNITS = ["ns", "µs", "ms", "s"];
const formatTime = time => withUnit(time, TIME_UNITS);
const formatBytes = bytes => withUnit(bytes, ["B", "kB", "MB", "GB", "TB", "PB"]);
const formatCount = count => count.toLocaleString("en-US");
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

function formatShare(part, whole) {
  const percent = whole > 0 ? 100 * part / whole : 0;
  return `${percent.toFixed(percent < 9.95 ? 1 : 0)}%`;
}

/* A moment, in the unit that suits the run, and with the digits that tell it from one a `step`
 * later. */
function formatMoment(time, step) {
  const unit = clamp(Math.floor(Math.log10(profile.duration) / 3), 0, TIME_UNITS.length - 1);
  const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(step)));
  return `${(time / 1000 ** unit).toFixed(decimals)} ${TIME_UNITS[unit]}`;
}

const describeSite = site => `${profile.sites[site].call} at ${profile.sites[site].place}`;

/* The least of 1, 2, 5, 10, 20 and so on that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return [1, 2, 5, 10].find(factor => factor * power >= least) * power;
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/* Fills a bar with parts, which map a class to a time. */
function fillBar(bar, parts, whole) {
  for (const [className, time] of Object.entries(parts))
    bar.appendChild(element("i", {className})).style.width = `${100 * time / Math.max(whole, 1)}%`;
  return bar;
}

const makeBar = (parts, whole) => fillBar(element("div", {className: "bar"}), parts, whole);

/* A table that sorts by any column. A column has a `title`, the `value` to sort by, what a `cell`
 * shows, and whether it is set to the `left`. Setting `limit` and calling show() adds rows. */
class SortedTable {
  constructor(table, columns, items, firstSorted, limit) {
    Object.assign(this, {table, columns, items, limit});
    this.sorted = columns[firstSorted];
    this.rising = false;
    this.show();
  }

  sortBy(column) {
    this.rising = column === this.sorted ? !this.rising : Boolean(column.left);
    this.sorted = column;
    this.show();
  }

  heading(column) {
    const button = element("button", {onclick: () => this.sortBy(column)}, column.title);
    const ariaSort = column !== this.sorted ? null : this.rising ? "ascending" : "descending";
    return element("th", {className: column.left ? "left" : "", ariaSort}, button);
  }

  show() {
    const {value} = this.sorted, sign = this.rising ? 1 : -1;
    const items = [...this.items].sort(
      (a, b) => sign * ((value(a) > value(b)) - (value(a) < value(b))));
    this.table.tHead.replaceChildren(
      element("tr", {}, ...this.columns.map(column => this.heading(column))));
    this.table.tBodies[0].replaceChildren();
    for (const item of items.slice(0, this.limit))
      this.table.tBodies[0].append(element("tr", {}, ...this.columns.map(
        column => element("td", {className: column.left ? "left" : ""}, column.cell(item)))));
  }
}

/* Shows lines of text beside the pointer, or with none hides them. */
function showTooltip(event, lines) {
  const tooltip = byId("tooltip"), gap = 14;
  tooltip.hidden = !lines;
  if (!lines)
    return;
  tooltip.replaceChildren(...lines.filter(Boolean).map(line => element("div", {}, line)));
  tooltip.style.left = "0";
  const rightmost = innerWidth - tooltip.offsetWidth - 2 * gap;
  tooltip.style.left = `${Math.min(event.clientX + gap, rightmost)}px`;
  const below = event.clientY + gap + tooltip.offsetHeight < innerHeight;
  tooltip.style.top = `${event.clientY + (below ? gap : -gap - tooltip.offsetHeight)}px`;
}

const colour = name => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const channelsOf = text => [1, 3, 5].map(at => parseInt(text.slice(at, at + 2), 16));

/* Clears a canvas, and returns its context, which then counts in CSS pixels. */
function prepareCanvas(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${getComputedStyle(document.body).fontFamily}`;
  context.textBaseline = "middle";
  context.imageSmoothingEnabled = false;
  return context;
}

/* Stretches a table of colours over a rectangle. colourAt(column, row) gives three channels. */
function drawCells(context, columns, rowCount, colourAt, x, y, width, height) {
  const image = new ImageData(columns, rowCount), {data} = image;
  for (let row = 0, at = 0; row < rowCount; row++) {
    for (let column = 0; column < columns; column++) {
      const channels = colourAt(column, row);
      for (let channel = 0; channel < 3; channel++)
        data[at++] = channels[channel];
      data[at++] = 255;
    }
  }
  const small = element("canvas", {width: columns, height: rowCount});
  small.getContext("2d").putImageData(image, 0, 0);
  context.drawImage(small, x, y, width, height);
}
