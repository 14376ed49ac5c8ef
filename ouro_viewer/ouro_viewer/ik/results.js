// Reports a click on a chart or on a marker's bar, by typing it into a hidden box. See results.py.
(() => {
  if (window.ouroResults) return;
  window.ouroResults = true;

  const HOLDER = "div:has(> [data-clicks]) + div";
  const text = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value");
  document.head.appendChild(document.createElement("style")).textContent = `
    ${HOLDER} { display: none; }
    [data-chart], [data-marker] { cursor: pointer; }
    [data-marker]:hover { background: #8882; }`;

  window.addEventListener("click", (event) => {
    const target = event.target.closest?.("[data-chart], [data-marker]");
    const box = document.querySelector(`${HOLDER} input`);
    if (!target || !box) return;
    const { left, width } = target.getBoundingClientRect();
    const { marker } = target.dataset;
    const click = marker ? `marker ${marker}` : `share ${(event.clientX - left) / width}`;
    // With the time, a second click on the same place is a change too.
    text.set.call(box, `${click} ${event.timeStamp}`);
    box.dispatchEvent(new Event("input", { bubbles: true }));
  });
})();
