/* The timeline's controls: the pointer, the keys, the buttons and the tooltips. */
function distanceToArrow({x0, y0, x1, y1}, x, y) {
  const across = x1 - x0, down = y1 - y0;
  const along = clamp(((x - x0) * across + (y - y0) * down) / (across ** 2 + down ** 2 || 1), 0, 1);
  return Math.hypot(x0 + along * across - x, y0 + along * down - y);
}

function describeMessage({from, to, sent, received, bytes, tag}) {
  return [`Message from rank ${from} to rank ${to}`, `${formatBytes(bytes)}, tag ${tag}`,
          `received ${formatTime(Math.max(received - sent, 0))} after it was sent`];
}

function describeSegment(rank, {start, end, state, site, other, call, sampled}) {
  const where = `rank ${rank}, on node n${profile.ranks[rank].node}`;
  const whom = other === NOBODY ? "" : ` for rank ${other}`;
  if (state === COMPUTING)
    return [site === null ? "Computing" : `Computing after ${describeSite(site)}`,
            sampled ? "a sample" : site !== null && formatTime(end - start), where];
  if (sampled)
    return [describeSite(site), `a sample: ${state === WAITING ? `waiting${whom}` : "transfer"}`,
            where];
  const waiting = call.waited > 0 ? `, of which ${formatTime(call.waited)} waiting${whom}` : "";
  return [describeSite(site), formatTime(call.length) + waiting, where];
}

class Timeline {
  constructor(canvas) {
    Object.assign(this, {canvas, view: new View(), arrows: [], isDue: false});
    this.listenToPointer();
    this.listenToKeys();
    this.listenToButtons();
    addEventListener("resize", () => this.drawSoon());
    this.draw();
  }

  draw() {
    const {view} = this, {messageCount, arrows} = drawTimeline(this.canvas, view);
    const moment = time => formatMoment(time, view.span / 100);
    const arrowNote = arrows.length < messageCount ? "; zoom in to see them as arrows" : "";
    byId("view").textContent = `${moment(view.start)} to ${moment(view.end)}` +
      (messageCount > 0 ? `, ${counted(messageCount, "recorded message")}${arrowNote}` : "");
    this.arrows = arrows;
    this.isDue = false;
  }

  drawSoon() {
    if (!this.isDue)
      requestAnimationFrame(() => this.draw());
    this.isDue = true;
  }

  describeAt(x, y) {
    const row = rows[Math.floor(this.view.rowAt(y))];
    if (x < LEFT || y < TOP || !row)
      return null;
    const arrow = this.arrows.find(each => distanceToArrow(each, x, y) < 2.5);
    const segment = segmentAt(row, this.view.timeAt(x));
    return arrow ? describeMessage(arrow.message) : segment && describeSegment(row.rank, segment);
  }

  listenToPointer() {
    const {canvas, view} = this;
    let held = null;
    canvas.addEventListener("wheel", event => {
      event.preventDefault();
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      const factor = delta => Math.exp(-delta * pixels / 300);
      if (event.shiftKey)
        view.zoomRows(factor(event.deltaY || event.deltaX), event.offsetY);
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
        view.pan(-event.deltaX * pixels, 0);
      else
        view.zoomTime(factor(event.deltaY), Math.max(event.offsetX, LEFT));
      showTooltip(event, null);
      this.drawSoon();
    }, {passive: false});
    canvas.onpointerdown = event => {
      canvas.setPointerCapture(event.pointerId);
      held = event;
    };
    canvas.onlostpointercapture = () => { held = null; };
    canvas.onpointerleave = event => showTooltip(event, null);
    canvas.onpointermove = event => {
      showTooltip(event, held ? null : this.describeAt(event.offsetX, event.offsetY));
      if (!held)
        return;
      view.pan(event.clientX - held.clientX, event.clientY - held.clientY);
      held = event;
      this.drawSoon();
    };
  }

  listenToKeys() {
    const {view} = this;
    const actions = {
      ArrowLeft: () => view.pan(view.width / 8, 0),
      ArrowRight: () => view.pan(-view.width / 8, 0),
      ArrowUp: () => view.pan(0, view.height / 8),
      ArrowDown: () => view.pan(0, -view.height / 8),
      "+": () => view.zoomTime(2),
      "=": () => view.zoomTime(2),
      "-": () => view.zoomTime(1 / 2),
      Home: () => view.showAll(),
    };
    this.canvas.onkeydown = event => {
      if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey)
        return;
      event.preventDefault();
      actions[event.key]();
      this.drawSoon();
    };
  }

  listenToButtons() {
    const {view} = this, hasManyRows = rows.length * TALLEST_ROW > view.height;
    const offer = (id, action, shown = true) => Object.assign(byId(id), {
      hidden: !shown,
      onclick: () => {
        action();
        this.draw();
      },
    });
    offer("zoom-in", () => view.zoomTime(2));
    offer("zoom-out", () => view.zoomTime(1 / 2));
    offer("whole-run", () => view.showAll());
    offer("fewer-ranks", () => view.zoomRows(2), hasManyRows);
    offer("more-ranks", () => view.zoomRows(1 / 2), hasManyRows);
    offer("next-window",
          () => this.showSpan(windows.find(each => each.start > view.start + 1) ?? windows[0]),
          isSummarised && windows.length > 0);
  }

  showSpan({start, end}) {
    this.view.showTime(start, end - start);
  }

  /* Zooms in on what a rank did at a moment. If that is too brief for the samples to show, the same
   * rank in the nearest window stands for it. */
  showExample(rank, time) {
    const row = firstRowOfRank[rank], segment = segmentAt(rows[row], time);
    const length = segment ? segment.end - segment.start : profile.duration;
    const distance = span => Math.abs(span.start - time);
    if (segment?.sampled && length < 4 * profile.samplePeriod && windows.length > 0)
      this.showSpan(windows.reduce((a, b) => distance(a) <= distance(b) ? a : b));
    else
      this.showSpan({start: time - 2.5 * length, end: time + 2.5 * length});
    const rowCount = Math.min(rows.length, 24);
    this.view.showRows(row - rowCount / 2, rowCount);
    this.draw();
    this.canvas.scrollIntoView({block: "nearest"});
  }
}
