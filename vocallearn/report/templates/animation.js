// A scene has `rate` (Hz), `sensors` (names), and over its frames: `loudness`; `lines`, each a list of [x, y] in mm,
// x back and y up; `coils`, as [name, points]; and `muscles`, as [short name, name, activations from 0 to 1].
// It loops slowly, or follows its sound.
for (const box of document.querySelectorAll(".animation")) {
  const scene = JSON.parse(box.dataset.scene), frames = scene.lines.length;
  const [svg, slider, audio] = ["svg", "input", "audio"].map(tag => box.querySelector(tag));
  const set = (element, attributes) => {
    for (const name in attributes) element.setAttribute(name, attributes[name]);
    return element;
  };
  const add = (tag, attributes, text = "") => {
    const element = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    element.textContent = text;
    return set(element, attributes);
  };
  const INK = "#1c2530", GREY = "#4a5868", RED = "#c8553d", BLUE = "#2a6fb0", ZOOM = 3.3, LEFT = 670, WIDTH = 320;
  const label = (x, y, text, more) => add("text", {x, y, fill: GREY, "font-size": 13, ...more}, text);
  const place = ([x, y]) => [115 + ZOOM * x, 110 - ZOOM * y];

  // VocalTractLab draws the tongue as its seventh line, the tongue's side as its eighth, and then the teeth.
  const pen = (i, count) => i == (count > 2 ? 6 : 1) ? {stroke: RED, "stroke-width": 3}
    : i == 7 ? {stroke: RED, "stroke-dasharray": 4} : i > 7 ? {stroke: "#8894a2"} : {stroke: INK, "stroke-width": 2};
  const lines = scene.lines[0].map((_, i, all) => add("polyline", {fill: "none", "stroke-linejoin": "round", ...pen(i, all.length)}));
  const coils = scene.coils.map(([name], index) => {
    const look = index == scene.coils.length - 1 ? {r: 4, fill: BLUE} : {r: 6, fill: "none", stroke: "#3d9970", "stroke-width": 2};
    add("circle", {cx: 20, cy: 360 + 20 * index, ...look});
    label(32, 364 + 20 * index, name);
    return scene.sensors.map(() => add("circle", look));
  });
  const names = scene.sensors.map(name => label(0, 0, name, {fill: BLUE, "font-weight": 600, stroke: "#fff", "stroke-width": 3, "paint-order": "stroke"}));
  add("line", {x1: 14, x2: 14 + 10 * ZOOM, y1: 408, y2: 408, stroke: INK, "stroke-width": 2});
  label(54, 412, "1 cm");

  const timeToX = frame => LEFT + WIDTH * frame / Math.max(1, frames - 1);
  const swing = sign => scene.loudness.map((level, frame) => [timeToX(frame), 26 + sign * 19 * level]);
  label(LEFT - 42, 31, "sound", {"text-anchor": "end"});
  add("polygon", {points: [...swing(1), ...swing(-1).reverse()].join(" "), fill: "#8894a2"});
  const base = muscle => 92 + 44 * muscle, bottom = base(scene.muscles.length - 1) + 4;
  const bars = scene.muscles.map(([short, name, levels], muscle) => {
    label(LEFT - 42, base(muscle) - 20, short, {"text-anchor": "end", fill: INK, class: "muscle"});
    label(LEFT - 42, base(muscle) - 5, name, {"text-anchor": "end", "font-size": 11});
    for (const level of [0, 1]) label(LEFT - 9, base(muscle) - 29 * level, level, {"font-size": 10});
    add("rect", {x: LEFT, y: base(muscle) - 36, width: WIDTH, height: 36, fill: "#f3f6f9"});
    const trace = levels.map((level, frame) => [timeToX(frame), base(muscle) - 36 * level]);
    add("polyline", {points: trace.join(" "), fill: "none", stroke: BLUE, "stroke-width": 1.5});
    return add("rect", {x: LEFT - 34, width: 20, fill: RED});
  });
  const cursor = add("line", {y1: 4, y2: bottom, stroke: INK}), clock = label(LEFT, bottom + 16, "");

  const show = frame => {
    scene.lines[frame].forEach((line, i) => lines[i] && set(lines[i], {points: line.map(place).join(" ")}));
    scene.coils.forEach(([, points], index) => points[frame].map(place).forEach(([cx, cy], i) => {
      set(coils[index][i], {cx, cy});
      set(names[i], {x: cx + (i < 2 ? -28 : -8), y: cy + (i < 2 ? 4 : 20)});
    }));
    scene.muscles.forEach(([, , levels], i) => set(bars[i], {y: base(i) - 36 * levels[frame], height: 36 * levels[frame]}));
    set(cursor, {x1: timeToX(frame), x2: timeToX(frame)});
    clock.textContent = `${(frame / scene.rate).toFixed(2)} s`;
    slider.value = frame;
  };
  let held = false;
  slider.max = frames - 1;
  slider.oninput = () => { held = true; audio.pause(); show(+slider.value); };
  audio.onplay = () => { held = false; };
  const tick = now => {
    const seconds = audio.paused ? now / 4000 : audio.currentTime;
    if (!held) show(Math.floor(seconds * scene.rate) % frames);
    requestAnimationFrame(tick);
  };
  tick(0);
}
