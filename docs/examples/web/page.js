// The page of web_agent.py. Everything that was said is set as text, never as HTML.

import { Player } from "./player.js";

const $ = (id) => document.getElementById(id);
const STATUS = { listening: "Listening", thinking: "Thinking", speaking: "Speaking" };
const MICROPHONE_PROBLEMS = {
  NotAllowedError: "The microphone was refused. Allow it in the address bar and start again, or type.",
  NotFoundError: "No microphone was found. You can still type.",
};
const NO_ANSWER = "The model gave no answer. Try again, or see the server's log.";
const NOT_RESPONDING = "The server is not responding. Wait, or hang up.";
const UNREACHABLE = "The server cannot be reached. Check that it is running, then start again.";
const PING_EVERY = 1000; // milliseconds
const FROZEN_AFTER = 3; // pings
const settings = await (await fetch("settings")).json();
let call = null;
let followedTo = 0; // Once the reader scrolls above this, the captions stay where they are.

function showStatus(text, state) {
  $("status").textContent = text;
  $("status").dataset.state = state;
}

function showProblem(text) {
  $("problem").textContent = text;
  $("problem").hidden = !text;
}

function clearProblem(text) {
  if ($("problem").textContent === text) showProblem("");
}

function setCalling(isCalling) {
  $("start").hidden = isCalling;
  $("hang-up").hidden = !isCalling;
  $(isCalling ? "hang-up" : "start").focus();
  $("text").value = "";
  for (const id of ["text", "send", "set-timer"]) $(id).disabled = true;
}

// A line stands after the message that its frame names, so a late transcript still comes before its answer.
function showLine({ type, id, role, text, after, unheard = "" }) {
  const lines = $("lines");
  const isFollowing = lines.scrollTop >= Math.min(followedTo, lines.scrollHeight - lines.clientHeight) - 8;
  const line = $(`line-${id}`) ?? Object.assign(document.createElement("li"), { id: `line-${id}`, className: role });
  const earlier = after && $(`line-${after}`);
  if (earlier) earlier.after(line);
  else if (after === null) $("lines").prepend(line);
  else if (!line.isConnected) $("lines").append(line);
  line.replaceChildren(text);
  if (unheard) line.append(" ", Object.assign(document.createElement("del"), { textContent: unheard, title: "Not heard" }));
  line.hidden = !text;
  // A screen reader reads the line once it is whole, and not again for each word.
  line.ariaBusy = type !== "committed";
  if (isFollowing) lines.scrollTop = lines.scrollHeight;
  followedTo = isFollowing ? lines.scrollTop : Infinity;
}

function showTimer({ state, attempts, seconds }) {
  const steps = {
    running: `Running for ${seconds} s`,
    queued: $("timer").lastChild?.dataset.state === "sent" ? "Cut off, so it waits again" : "Done. Waiting for a quiet moment",
    sent: attempts > 1 ? "Being told again" : "Being told",
    delivered: "Heard to the end",
    failed: "Given up",
    ended: "Stopped, since the call ended",
  };
  if (state === "running") $("timer").replaceChildren();
  if (!steps[state]) return;
  const step = Object.assign(document.createElement("li"), { textContent: steps[state] });
  step.dataset.state = state;
  $("timer").append(step);
}

class Call {
  isOver = false;
  unanswered = 0; // pings

  // A browser lets an AudioContext start only if a click made it, so both are made here.
  constructor() {
    this.player = new Player((mark) => this.send({ type: "played", mark }), settings.voice_rate);
    this.context = new AudioContext();
    this.pinging = setInterval(() => this.ping(), PING_EVERY);
    this.socket = new WebSocket(`ws://${location.host}/call`);
    this.socket.onmessage = ({ data }) => this.take(JSON.parse(data));
    this.socket.onclose = ({ code }) => {
      if (code !== 1000 && !this.isOver) showProblem(UNREACHABLE);
      this.end();
    };
  }

  ping() {
    if (++this.unanswered > FROZEN_AFTER) showProblem(NOT_RESPONDING);
    this.send({ type: "ping" });
  }

  send(message) {
    if (this.socket.readyState !== WebSocket.OPEN) return;
    this.socket.send(message instanceof ArrayBuffer ? message : JSON.stringify(message));
  }

  take(message) {
    // After a hang-up the server still says what was heard of the last answer.
    if (this.isOver && message.type !== "committed") return;
    this.unanswered = 0;
    clearProblem(NOT_RESPONDING);
    switch (message.type) {
      case "audio":
        return this.player.play(Uint8Array.from(atob(message.data), (each) => each.charCodeAt(0)), message.mark, message.rate);
      case "stop_audio":
        return this.player.stop();
      case "transcript":
      case "committed":
        if (message.role === "assistant") clearProblem(NO_ANSWER);
        return showLine(message);
      case "status":
        if (!message.connected) return showStatus("Reconnecting", "off");
        return message.user === "speaking" ? showStatus("Hearing you", "user") : showStatus(STATUS[message.agent], message.agent);
      case "timer":
        return showTimer(message);
      case "problem":
        return showProblem(message.text);
      case "no_answer":
        return showProblem(NO_ANSWER);
      case "ready":
        for (const id of ["text", "send", "set-timer"]) $(id).disabled = false;
        showStatus(STATUS.listening, "listening");
        return this.listen().catch((error) => {
          if (!this.isOver) showProblem(MICROPHONE_PROBLEMS[error.name] ?? "The microphone did not start. You can still type.");
        });
    }
  }

  async listen() {
    this.stream = await navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: true, noiseSuppression: false } });
    // The user may have hung up while the browser was asking.
    if (this.isOver) return this.closeMicrophone();
    await this.context.audioWorklet.addModule("microphone.js");
    const worklet = new AudioWorkletNode(this.context, "microphone", { numberOfOutputs: 0, processorOptions: { rate: settings.rate } });
    worklet.port.onmessage = ({ data }) => this.send(data);
    this.context.createMediaStreamSource(this.stream).connect(worklet);
  }

  closeMicrophone() {
    this.stream?.getTracks().forEach((track) => track.stop());
  }

  end() {
    if (this.isOver) return;
    this.isOver = true;
    clearInterval(this.pinging);
    this.player.close();
    this.closeMicrophone();
    this.context.close();
    if (this.socket.readyState === WebSocket.OPEN) this.send({ type: "hang_up" });
    else this.socket.close();
    if (["running", "queued", "sent"].includes($("timer").lastChild?.dataset.state)) showTimer({ state: "ended" });
    clearProblem(NOT_RESPONDING);
    setCalling(false);
    showStatus("Call ended", "off");
  }
}

// Each button takes the other's place, so the second half of a double click would undo the first.
function onSingleClick(id, action) {
  $(id).onclick = (event) => event.detail < 2 && action();
}

onSingleClick("start", () => {
  call?.socket.close();
  showProblem("");
  $("lines").replaceChildren();
  $("timer").replaceChildren();
  setCalling(true);
  showStatus("Connecting", "off");
  call = new Call();
});
onSingleClick("hang-up", () => call.end());
$("set-timer").onclick = () => call.send({ type: "timer" });
$("typing").onsubmit = (event) => {
  event.preventDefault();
  if ($("text").value.trim()) call.send({ type: "text", text: $("text").value });
  $("text").value = "";
};
$("models").textContent = settings.name;
$("hint").textContent = settings.hint;
$("start").disabled = false;
