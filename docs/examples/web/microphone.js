// An audio worklet: posts the microphone as PCM16 at `processorOptions.rate`, 20 ms at a time.
// Firefox is reported to refuse a microphone in an AudioContext of another rate, so the worklet resamples.

registerProcessor(
  "microphone",
  class extends AudioWorkletProcessor {
    filled = 0;
    sum = 0;
    taken = 0;

    constructor({ processorOptions: { rate } }) {
      super();
      this.chunk = new Int16Array(rate / 50);
      this.width = sampleRate / rate;
    }

    // Each output sample is the mean of the input that it spans, which also dulls what would alias.
    process([[samples = []]]) {
      for (const sample of samples) {
        for (let left = 1; left > 0; ) {
          const part = Math.min(left, this.width - this.taken);
          this.sum += sample * part;
          this.taken += part;
          left -= part;
          if (this.taken >= this.width - 1e-9) this.put(this.sum / this.width);
        }
      }
      return true;
    }

    put(sample) {
      this.sum = this.taken = 0;
      this.chunk[this.filled++] = Math.max(-1, Math.min(1, sample)) * 32767;
      if (this.filled < this.chunk.length) return;
      this.port.postMessage(this.chunk.slice().buffer);
      this.filled = 0;
    }
  },
);
