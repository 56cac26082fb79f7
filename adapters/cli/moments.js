const [moments, transitions] = JSON.parse(document.getElementById("moments").textContent);
const [slider, label, list, cursor] = ["moment", "moment-label", "taken", "cursor"].map((id) => document.getElementById(id));

function show(index) {
  slider.value = index;
  const upTo = moments.slice(0, slider.valueAsNumber + 1);
  const [seconds, input, , taken] = upTo.at(-1);
  const states = {};
  for (const moment of upTo) Object.assign(states, moment[2]);
  label.textContent = slider.ariaValueText = cursor ? `${seconds.toFixed(2)} s, ${input}` : input;
  cursor?.style.setProperty("--at", seconds);
  list.replaceChildren(...taken.map((each) => Object.assign(document.createElement("li"), { textContent: transitions[each] })));
  for (const node of document.querySelectorAll(".active")) node.classList.remove("active");
  for (const place of document.querySelectorAll("[data-chart]")) {
    const active = states[place.dataset.chart] ?? [];
    place.textContent = active.join(", ");
    for (const state of active) document.getElementById(`${place.dataset.chart}.${state}`)?.classList.add("active");
  }
}

slider.oninput = () => show(slider.valueAsNumber);
document.getElementById("earlier").onclick = () => show(slider.valueAsNumber - 1);
document.getElementById("later").onclick = () => show(slider.valueAsNumber + 1);
for (const track of cursor ? document.querySelectorAll(".track") : []) {
  track.onclick = ({ clientX }) => {
    const seconds = (clientX - track.getBoundingClientRect().left) / cursor.dataset.scale;
    show(moments.findLastIndex((moment) => moment[0] <= seconds));
  };
}
show(0);
