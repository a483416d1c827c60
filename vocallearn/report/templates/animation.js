// A scene has `rate` (Hz), `muscles` (names) and, for each frame, `loudness`, `activations` (0 to 1), `upper`,
// `lower` and `points` (lists of [x, y] in mm, x back and y up). It loops slowly, or follows its sound.
for (const box of document.querySelectorAll(".animation")) {
  const scene = JSON.parse(box.dataset.scene), frames = scene.activations.length;
  const [svg, slider, audio] = ["svg", "input", "audio"].map(tag => box.querySelector(tag));
  const add = (tag, attributes, text = "") => {
    const element = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const name in attributes) element.setAttribute(name, attributes[name]);
    element.textContent = text;
    return element;
  };
  const place = ([x, y]) => [75 + 2.7 * x, 90 - 2.7 * y];
  const line = points => points.map(place).join(" ");
  const wall = {fill: "none", "stroke-width": 2.5, "stroke-linejoin": "round"};
  const air = add("polygon", {fill: "#dcebf7"});
  const upper = add("polyline", {...wall, stroke: "#1c2530"}), lower = add("polyline", {...wall, stroke: "#c8553d"});
  const dots = scene.points[0].map(() => add("circle", {r: 4, fill: "#2a6fb0"}));
  const timeToX = frame => 450 + 440 * frame / (frames - 1);
  const bars = scene.muscles.map((name, muscle) => {
    const base = 88 + 41 * muscle;
    const trace = scene.activations.map((row, frame) => [timeToX(frame), base - 36 * row[muscle]]);
    add("text", {x: 375, y: base - 12, fill: "#4a5868"}, name);
    add("rect", {x: 450, y: base - 36, width: 440, height: 36, fill: "#f3f6f9"});
    add("polyline", {points: trace.join(" "), fill: "none", stroke: "#2a6fb0", "stroke-width": 1.5});
    return add("rect", {x: 420, width: 22, fill: "#c8553d", "data-base": base});
  });
  const swing = sign => scene.loudness.map((level, frame) => [timeToX(frame), 26 + sign * 19 * level]);
  add("text", {x: 375, y: 31, fill: "#4a5868"}, "sound");
  add("polygon", {points: [...swing(1), ...swing(-1).reverse()].join(" "), fill: "#8894a2"});
  const cursor = add("line", {y1: 4, y2: 376, stroke: "#1c2530"});

  const show = frame => {
    air.setAttribute("points", line([...scene.upper[frame], ...[...scene.lower[frame]].reverse()]));
    upper.setAttribute("points", line(scene.upper[frame]));
    lower.setAttribute("points", line(scene.lower[frame]));
    scene.points[frame].map(place).forEach(([x, y], i) => {
      dots[i].setAttribute("cx", x);
      dots[i].setAttribute("cy", y);
    });
    scene.activations[frame].forEach((level, i) => {
      bars[i].setAttribute("y", bars[i].dataset.base - 36 * level);
      bars[i].setAttribute("height", 36 * level);
    });
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, timeToX(frame));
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
