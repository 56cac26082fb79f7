// The page of web_agent.py. Everything that was said is set as text, never as HTML.

import { Player } from "./player.js";

const $ = (id) => document.getElementById(id);
const STATUS = { listening: "Listening", thinking: "Thinking", speaking: "Speaking" };
const MICROPHONE_PROBLEMS = {
  NotAllowedError: "The microphone was refused. Allow it in the address bar and start again, or type.",
  NotFoundError: "No microphone was found. You can still type.",
};
let call = null;

function showStatus(text, state) {
  $("status").textContent = text;
  $("status").dataset.state = state;
}

function showProblem(text) {
  $("problem").textContent = text;
  $("problem").hidden = !text;
}

function setCalling(isCalling) {
  $("start").hidden = isCalling;
  $("hang-up").hidden = !isCalling;
  for (const id of ["text", "send", "set-timer"]) $(id).disabled = true;
}

// A line stands after the message that its frame names, so a late transcript still comes before its answer.
function showLine({ id, role, text, after, unheard = "" }) {
  const line = $(`line-${id}`) ?? Object.assign(document.createElement("li"), { id: `line-${id}`, className: role });
  const earlier = after && $(`line-${after}`);
  if (earlier) earlier.after(line);
  else if (after === null) $("lines").prepend(line);
  else if (!line.isConnected) $("lines").append(line);
  line.replaceChildren(text);
  if (unheard) line.append(" ", Object.assign(document.createElement("del"), { textContent: unheard, title: "Not heard" }));
  line.hidden = !text;
  $("lines").scrollTop = $("lines").scrollHeight;
}

function showTimer({ state, attempts, seconds }) {
  const steps = {
    running: `Running for ${seconds} s`,
    queued: $("timer").lastChild?.dataset.state === "sent" ? "Cut off, so it waits again" : "Done. Waiting for a quiet moment",
    sent: attempts > 1 ? "Being told again" : "Being told",
    delivered: "Heard to the end",
    failed: "Given up",
  };
  if (state === "running") $("timer").replaceChildren();
  if (!steps[state]) return;
  const step = Object.assign(document.createElement("li"), { textContent: steps[state] });
  step.dataset.state = state;
  $("timer").append(step);
}

class Call {
  constructor() {
    this.player = new Player((mark) => this.send({ type: "played", mark }));
    this.socket = new WebSocket(`ws://${location.host}/call`);
    this.socket.onmessage = ({ data }) => this.take(JSON.parse(data));
    this.socket.onclose = ({ code }) => {
      if (code !== 1000) showProblem("The server cannot be reached. Check that it is running, then start again.");
      this.end();
    };
  }

  send(message) {
    if (this.socket.readyState !== WebSocket.OPEN) return;
    this.socket.send(message instanceof ArrayBuffer ? message : JSON.stringify(message));
  }

  take(message) {
    switch (message.type) {
      case "audio":
        return this.player.play(Uint8Array.from(atob(message.data), (each) => each.charCodeAt(0)), message.mark, message.rate);
      case "stop_audio":
        return this.player.stop();
      case "transcript":
      case "committed":
        return showLine(message);
      case "status":
        if (!message.connected) return showStatus("Reconnecting", "off");
        return message.user === "speaking" ? showStatus("Hearing you", "user") : showStatus(STATUS[message.agent], message.agent);
      case "timer":
        return showTimer(message);
      case "problem":
        return showProblem(message.text);
      case "ready":
        $("models").textContent = message.models;
        for (const id of ["text", "send", "set-timer"]) $(id).disabled = false;
        showStatus(STATUS.listening, "listening");
        return this.listen(message.rate).catch((error) => {
          if (call === this) showProblem(MICROPHONE_PROBLEMS[error.name] ?? "The microphone did not start. You can still type.");
        });
    }
  }

  async listen(sampleRate) {
    this.stream = await navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: true, noiseSuppression: false } });
    if (call !== this) return this.closeMicrophone(); // the user hung up while the browser was asking
    this.context = new AudioContext({ sampleRate });
    await this.context.audioWorklet.addModule("microphone.js");
    const worklet = new AudioWorkletNode(this.context, "microphone", { numberOfOutputs: 0 });
    worklet.port.onmessage = ({ data }) => this.send(data);
    this.context.createMediaStreamSource(this.stream).connect(worklet);
  }

  closeMicrophone() {
    this.stream?.getTracks().forEach((track) => track.stop());
    this.context?.close();
  }

  end() {
    this.socket.onclose = this.socket.onmessage = null;
    this.socket.close();
    this.player.close();
    this.closeMicrophone();
    call = null;
    setCalling(false);
    showStatus("Call ended", "off");
  }
}

$("start").onclick = () => {
  showProblem("");
  $("lines").replaceChildren();
  $("timer").replaceChildren();
  setCalling(true);
  showStatus("Connecting", "off");
  call = new Call();
};
$("hang-up").onclick = () => call.end();
$("set-timer").onclick = () => call.send({ type: "timer" });
$("typing").onsubmit = (event) => {
  event.preventDefault();
  if ($("text").value.trim()) call.send({ type: "text", text: $("text").value });
  $("text").value = "";
};
