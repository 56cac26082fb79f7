// An audio worklet: posts the microphone as PCM16, 20 ms at a time.

registerProcessor(
  "microphone",
  class extends AudioWorkletProcessor {
    chunk = new Int16Array(sampleRate / 50);
    filled = 0;

    process([[samples = []]]) {
      for (const sample of samples) {
        this.chunk[this.filled++] = Math.max(-1, Math.min(1, sample)) * 32767;
        if (this.filled === this.chunk.length) {
          this.port.postMessage(this.chunk.slice().buffer);
          this.filled = 0;
        }
      }
      return true;
    }
  },
);
