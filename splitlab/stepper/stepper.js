// For the stepper that holds this: the arrow keys, Play, dragging the strip, and its own size.

const PLAY_INTERVAL_MS = 700;
const SLIDE_INTERVAL_MS = 80;
const LAB_BARS_HEIGHT = 150;
const ACTIONS = { ArrowLeft: "back", ArrowRight: "forward" };

function listen(stepper, model, signal) {
  const control = (action) => stepper.querySelector(`[data-action="${action}"]`);
  const on = (event, listener) => stepper.addEventListener(event, listener, { signal });
  let playing, sliding;

  function stop() {
    playing = clearInterval(playing);
    stepper.classList.remove("playing");
  }

  function play() {
    stepper.classList.add("playing");
    playing = setInterval(() => {
      const forward = control("forward");
      forward.ariaDisabled === "true" ? stop() : forward.click();
    }, PLAY_INTERVAL_MS);
  }

  stepper.tabIndex = 0;
  on("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("input[list]")) {
      // JupyterLab takes the key before the box can. Leaving the box applies it too.
      event.stopPropagation();
      return stepper.focus({ preventScroll: true });
    }
    if (!(event.key in ACTIONS) || event.target.matches("input[list], select")) return;
    event.preventDefault();
    event.stopPropagation(); // JupyterLab would fold the notebook's section
    control(ACTIONS[event.key]).click();
  });
  on("click", ({ target }) => {
    if (target.closest(".play")) playing ? stop() : play();
    // What was clicked may be gone from the next step, and would take the focus with it.
    if (target.closest("button:not(.bar *)")) stepper.focus({ preventScroll: true });
  });
  on("input", ({ target }) => {
    if (target.type !== "range") return;
    sliding ??= setTimeout(() => {
      sliding = null;
      model.send(["slide", target.value]);
    }, SLIDE_INTERVAL_MS);
  });

  // In a dashboard its height is given. Elsewhere it may fill the window.
  const frame = stepper.closest(".splitlab-body");
  let reported;
  const resizes = new ResizeObserver(() => {
    const size = [stepper.offsetWidth, frame?.clientHeight ?? innerHeight - LAB_BARS_HEIGHT];
    if (size[0] && `${size}` !== reported) model.send(["resize", ...size]);
    reported = `${size}`;
  });
  resizes.observe(frame ?? stepper);
  signal.onabort = () => {
    stop();
    resizes.disconnect();
  };
}

function render({ model, el }) {
  const removal = new AbortController();
  const arrival = new ResizeObserver(() => {
    if (!el.isConnected) return;
    arrival.disconnect();
    listen(el.parentElement, model, removal.signal);
  });
  arrival.observe(el);
  return () => removal.abort();
}

export default { render };
