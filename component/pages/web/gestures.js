// Wheel, drag, pinch, click and keys, turned into a view's zoom and pan.

/** CSS pixels. */
const DRAG_DISTANCE = 4;

const isShortcut = ({ctrlKey, metaKey, altKey}) => ctrlKey || metaKey || altKey;
const pageScrolls = () => document.documentElement.scrollHeight > document.documentElement.clientHeight;

function followGestures(view, onPick) {
  const on = (name, act) => view.canvas.addEventListener(name, (input) => view.scene && act(input), {passive: false});
  const pointers = new Map();
  let travel = 0;
  on("wheel", (wheel) => {
    // A pinch on a touch pad comes as a wheel with Ctrl.
    if (pageScrolls() && !wheel.ctrlKey) return;
    wheel.preventDefault();
    view.canvas.focus({preventScroll: true});
    view.zoom(Math.exp(-wheel.deltaY * (wheel.deltaMode === 0 ? 0.002 : 0.06)), wheel.offsetX, wheel.offsetY);
  });
  on("pointerdown", ({pointerId, offsetX, offsetY, button}) => {
    if (button !== 0) return;
    view.canvas.setPointerCapture(pointerId);
    if (pointers.size === 0) travel = 0;
    pointers.set(pointerId, [offsetX, offsetY]);
  });
  on("pointermove", ({pointerId, offsetX: x, offsetY: y}) => {
    if (!pointers.has(pointerId)) return;
    const [oldX, oldY] = pointers.get(pointerId);
    const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
    pointers.set(pointerId, [x, y]);
    travel += Math.hypot(x - oldX, y - oldY);
    if (!other) return view.pan(x - oldX, y - oldY);
    const spread = (fromX, fromY) => Math.hypot(fromX - other[0], fromY - other[1]) || 1;
    view.zoom(spread(x, y) / spread(oldX, oldY), ...other);
  });
  on("pointerup", ({pointerId, offsetX, offsetY}) => {
    if (pointers.delete(pointerId) && travel < DRAG_DISTANCE) onPick(view.trackAt(offsetX, offsetY));
  });
  on("pointercancel", ({pointerId}) => pointers.delete(pointerId));
  on("keydown", (key) => {
    const act = {
      ArrowLeft: () => view.pan(40, 0),
      ArrowRight: () => view.pan(-40, 0),
      ArrowUp: () => view.pan(0, 40),
      ArrowDown: () => view.pan(0, -40),
      "+": () => view.zoom(1.4),
      "-": () => view.zoom(1 / 1.4),
      Escape: () => onPick(null),
    }[key.key];
    if (!act || isShortcut(key)) return;
    key.preventDefault();
    act();
  });
}
