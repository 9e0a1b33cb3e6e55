/** Chains to start from, sized for the picture at hand. */

/** @typedef {import("./client.js").Size} Size */

const { round, max, min } = Math;

/**
 * @param {number} length
 * @param {number} share
 */
const part = (length, share) => max(1, round(length * share));

/** @type {Record<string, (size: Size) => string[]>} */
export const PRESETS = {
  Vivid: () => ["adjust(contrast=1.15,saturation=1.5)", "sharpen(sigma=1.5,amount=1.2)"],
  Blur: ({ width }) => [`gaussian(sigma=${min(100, part(width, 1 / 160))})`],
  Corners: () => ["harris(threshold=0.05)"],
  Thumbnail: () => ["resize(width=320,height=320,fit=cover)", "sharpen(amount=0.5)"],
  Watermark: () => [
    "resize(width=1280,height=1280,enlarge=false)",
    "blend(source=logo,opacity=0.9,gravity=northeast,x=32,y=32)",
  ],
  Edges: () => ["grayscale", "convolve(kernel=-1,-1,-1,-1,8,-1,-1,-1,-1,scale=2)", "invert"],
  Scan: () => ["median", "threshold(method=adaptive,offset=0.04)"],
  Levels: () => ["levels(clip=0.02)"],
  Histogram: () => ["stats"],
};

/**
 * A flat list of x,y along one wave across the picture.
 * @param {Size} size
 */
export function wave({ width, height }) {
  const count = 24;
  return Array.from({ length: count + 1 }, (_, index) => [
    round(width * (0.1 + (0.8 * index) / count)),
    round(height * (0.5 - 0.2 * Math.sin((2 * Math.PI * index) / count))),
  ]);
}

/**
 * The call that a new step begins as. The daemon's own examples are for a small picture, so those
 * that hold coordinates or name an image are replaced.
 * @param {import("./client.js").Op} op
 * @param {Size} size
 */
export function firstCall(op, size) {
  const { width, height } = size;
  const [x, y] = [width >> 1, height >> 1];
  const radius = min(1000, part(min(width, height), 0.2));
  /** @type {Record<string, string | undefined>} */
  const lists = {
    resize: `width=${part(width, 0.5)}`,
    crop: `x=${x >> 1},y=${y >> 1},width=${max(x, 1)},height=${max(y, 1)}`,
    harris: "threshold=0.05",
    blend: "source=logo,gravity=center",
    gradient: `x0=0,y0=${y},x1=0,y1=${height}`,
    circle: `x=${x},y=${y},radius=${radius},color=ffd166,opacity=0.8`,
    dabs: `dabs=${JSON.stringify([{ x, y, radius, color: "ffd166" }])}`,
    stroke: `points=${wave(size)},color=ffd166,radius=${part(radius, 0.1)}`,
    pixelate: `size=${part(width, 1 / 40)}`,
    round: `radius=${part(radius, 0.5)}`,
    text: `text="Hello, world",size=${part(radius, 0.5)},color=white,outline=black,gravity=center`,
    perspective: `from=${x >> 1},${y >> 2},${width - (x >> 1)},${y >> 2},${width},${height},0,${height}`,
    normalize: "mean=0.45,std=0.225",
    stats: "bins=256",
    pick: `x=${x},y=${y}`,
  };
  return lists[op.name] ? `${op.name}(${lists[op.name]})` : op.example;
}
