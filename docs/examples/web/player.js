// Plays turnkeeper's `Audio` without gaps, and reports how much has really been heard. It needs no other file.
//
//   const player = new Player((mark) => tellTheServer(mark));  // for conversation.played(mark)
//   player.play(bytes, mark, sampleRate);                      // for each Audio of PCM16
//   player.stop();                                             // for StopAudio
//
// Make the player in a click's handler, or a browser may keep it silent. If the voice is not 24 kHz, give its
// rate as the second argument: a browser resamples each chunk by itself, which clicks at every join.

const LEAD = 0.05; // seconds before a first chunk starts, so that the next is in time
const REPORT_EVERY = 40; // milliseconds

export class Player {
  #chunks = []; // those not yet heard to their end, in order
  #context;
  #freeAt = 0;
  #reported = 0;

  constructor(onPlayed, sampleRate = 24000) {
    this.#context = new AudioContext({ sampleRate });
    this.onPlayed = onPlayed;
    this.timer = setInterval(() => this.#report(), REPORT_EVERY);
  }

  play(bytes, mark, sampleRate) {
    const context = this.#context;
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    const samples = Float32Array.from({ length: bytes.length >> 1 }, (_, at) => view.getInt16(2 * at, true) / 32768);
    const start = this.#freeAt > context.currentTime ? this.#freeAt : this.#soon(context);
    const source = new AudioBufferSourceNode(context);
    source.buffer = new AudioBuffer({ length: Math.max(samples.length, 1), sampleRate });
    source.buffer.copyToChannel(samples, 0);
    source.connect(context.destination);
    source.start(start);
    this.#freeAt = start + samples.length / sampleRate;
    this.#chunks.push({ source, start, end: this.#freeAt, mark, size: bytes.length, sampleRate });
  }

  stop() {
    for (const { source } of this.#chunks.splice(0)) source.stop();
    this.#freeAt = 0;
  }

  close() {
    this.#report();
    this.stop();
    clearInterval(this.timer);
    this.#context.close();
  }

  // On a whole sample, so that every later chunk starts on one too.
  #soon(context) {
    return Math.ceil((context.currentTime + LEAD) * context.sampleRate) / context.sampleRate;
  }

  // By the audio clock, less what the device has yet to sound. A timer would run on while audio is suspended.
  #report() {
    if (!this.#chunks.length) return;
    const now = this.#context.currentTime - (this.#context.outputLatency || 0);
    let mark = this.#reported;
    while (this.#chunks[0]?.end <= now) mark = this.#chunks.shift().mark;
    const playing = this.#chunks[0];
    if (playing?.start < now) {
      mark = playing.mark - playing.size + 2 * Math.floor((now - playing.start) * playing.sampleRate);
    }
    if (mark > this.#reported) this.onPlayed((this.#reported = mark));
  }
}
