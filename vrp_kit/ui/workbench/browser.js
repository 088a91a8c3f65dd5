// The page's half of browser.py.
const BEAT_MS = 1000;
const LOST_MS = 30000; // an answer may be lost while a laptop sleeps

export default () => {
  let unanswered = 0; // when the last beat left: a busy kernel is not sent a pile of them
  let typing = false; // a field holds text that the kernel has not been told of

  function download(name, content) {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([content]));
    link.download = name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), LOST_MS);
  }

  function inSight(panel) {
    // Behind another of JupyterLab's tabs, a notebook keeps its size.
    if (!panel || document.hidden || panel.checkVisibility?.() === false) return false;
    const box = panel.getBoundingClientRect();
    return box.height > 0 && box.bottom > 0 && box.top < innerHeight;
  }

  return {
    initialize({ model }) {
      const note = (event) => {
        if (event.target.closest?.(".vrp-define")) typing = event.type === "input";
      };
      const kinds = ["input", "change", "focusout"];
      kinds.forEach((kind) => document.addEventListener(kind, note, true));
      model.on("msg:custom", (message, buffers) => {
        if (message.kind === "beat") unanswered = 0;
        if (message.kind === "ask") model.send({ ...message, typing });
        if (message.kind === "download") download(message.name, buffers[0]);
      });
      return () => kinds.forEach((kind) => document.removeEventListener(kind, note, true));
    },

    render({ model, el }) {
      model.send({ kind: "hello" });
      const timer = setInterval(() => {
        if (inSight(el.closest(".vrp-panel")) && Date.now() - unanswered > LOST_MS) {
          unanswered = Date.now();
          model.send({ kind: "beat" });
        }
      }, BEAT_MS);
      const showTheTop = (message) => {
        const panel = el.closest(".vrp-panel");
        if (message.kind !== "top" || !inSight(panel)) return;
        panel.querySelector(".lm-TabBar").scrollIntoView({ block: "nearest" });
      };
      model.on("msg:custom", showTheTop);
      return () => {
        clearInterval(timer);
        model.off("msg:custom", showTheTop);
      };
    },
  };
};
