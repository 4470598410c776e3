// Draws each .cloud figure's points into its canvas. It needs no WebGL, so it works on any machine.
for (const figure of document.querySelectorAll(".cloud")) {
  const facts = JSON.parse(figure.dataset.facts);
  const bytesOf = (name) => Uint8Array.from(atob(figure.dataset[name]), (c) => c.charCodeAt(0));
  const places = new Int16Array(bytesOf("places").buffer);
  const shades = bytesOf("shades");
  const count = places.length / 3;
  const canvas = figure.querySelector("canvas");
  const choice = figure.querySelector("select");
  const { width, height } = canvas;
  const context = canvas.getContext("2d");
  const picture = context.createImageData(width, height);
  const depths = new Float32Array(width * height);
  const nearest = new Int32Array(width * height);
  const start = { yaw: -0.35, pitch: 0.52, zoom: 1, x: 0, y: 0 };
  let view = { ...start };
  let isDue = false;

  const project = () => {
    const scale = (view.zoom * width) / 2 / facts.reach;
    const [sinYaw, cosYaw] = [Math.sin(view.yaw), Math.cos(view.yaw)];
    const [sinPitch, cosPitch] = [Math.sin(view.pitch), Math.cos(view.pitch)];
    depths.fill(Infinity);
    for (let point = 0; point < count; point++) {
      const x = places[3 * point], y = places[3 * point + 1], z = places[3 * point + 2];
      const ahead = y * cosYaw - x * sinYaw;
      const column = Math.round(width / 2 + view.x + scale * (x * cosYaw + y * sinYaw));
      const row = Math.round(height / 2 + view.y - scale * (ahead * sinPitch + z * cosPitch));
      if (column < 1 || row < 1 || column > width - 3 || row > height - 3) continue;
      const depth = scale * (ahead * cosPitch - z * sinPitch);
      for (let corner = 0; corner < 4; corner++) {
        const pixel = (row + (corner >> 1)) * width + column + (corner & 1);
        if (depth < depths[pixel]) {
          depths[pixel] = depth;
          nearest[pixel] = point;
        }
      }
    }
  };

  // A pixel darkens by how far it lies behind its neighbours, so that depth shows.
  const paint = () => {
    const palette = facts.palettes[choice.selectedIndex];
    const first = choice.selectedIndex * count;
    const behind = (pixel, step) => Math.min(Math.max(depths[pixel] - depths[pixel + step] - 3, 0), 30);
    picture.data.fill(0);
    for (let pixel = 0; pixel < depths.length; pixel++) {
      if (depths[pixel] === Infinity) continue;
      const gaps = behind(pixel, 1) + behind(pixel, -1) + behind(pixel, width) + behind(pixel, -width);
      const color = palette[shades[first + nearest[pixel]]];
      for (let band = 0; band < 3; band++) picture.data[4 * pixel + band] = color[band] * (1 - gaps / 170);
      picture.data[4 * pixel + 3] = 255;
    }
    context.putImageData(picture, 0, 0);
  };

  const change = (changes) => {
    Object.assign(view, changes);
    view.pitch = Math.min(Math.max(view.pitch, -Math.PI / 2), Math.PI / 2);
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      project();
      paint();
    });
  };
  const turn = (right, down) => change({ yaw: view.yaw - right / 200, pitch: view.pitch + down / 200 });
  const zoom = (by) => change({ zoom: view.zoom * by, x: view.x * by, y: view.y * by });

  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = ({ buttons, shiftKey, movementX, movementY }) => {
    const pixels = width / canvas.clientWidth;
    if (buttons && shiftKey) change({ x: view.x + movementX * pixels, y: view.y + movementY * pixels });
    else if (buttons) turn(movementX, movementY);
  };
  canvas.onwheel = (event) => {
    if (document.activeElement !== canvas) return; // until it is clicked, the page scrolls
    event.preventDefault();
    zoom(event.deltaY < 0 ? 1.2 : 1 / 1.2);
  };
  canvas.onkeydown = (event) => {
    const step = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] }[event.key];
    const by = { "+": 1.2, "-": 1 / 1.2 }[event.key];
    if (step) turn(...step);
    if (by) zoom(by);
    if (step || by) event.preventDefault();
  };
  canvas.ondblclick = () => change(start);
  choice.onchange = paint;
  project();
  paint();
}
