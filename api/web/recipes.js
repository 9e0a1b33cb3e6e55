/**
 * How each image of a painting is made. A name stands for fixed pixels, and the daemon always gives
 * the same pixels for the same calls, so the recipes are a lossless copy, and a small one.
 */

/**
 * @typedef {{op: string, source?: string | View, mask?: string | View, [param: string]: unknown}} Call
 * @typedef {{image: string, ops: Call[]}} View An image through a chain.
 * @typedef {View | Blob} Recipe
 */

export const uniqueName = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

/**
 * An image of one colour needs no recipe: its name says it all.
 * @param {import("./client.js").Size} size
 * @param {"white" | "transparent"} color
 */
export const blank = ({ width, height }, color) => `${color}-${width}x${height}`;

/**
 * The query that stores the image, if it is a blank one.
 * @param {string} image
 */
export const readBlank = (image) =>
  image.match(/^(?<color>\w+)-(?<width>\d+)x(?<height>\d+)/)?.groups;

/**
 * The images that it names.
 * @param {Recipe | string | undefined} recipe
 * @returns {string[]}
 */
export function inputsOf(recipe) {
  if (!recipe || recipe instanceof Blob) return [];
  if (typeof recipe === "string") return [recipe];
  return [
    recipe.image,
    ...recipe.ops.flatMap(({ source, mask }) => [source, mask].flatMap(inputsOf)),
  ];
}

/** @extends {Map<string, Recipe>} */
export class Recipes extends Map {
  /**
   * Gives the new image's name.
   * @param {Recipe} recipe
   */
  add(recipe, image = uniqueName()) {
    this.set(image, recipe);
    return image;
  }

  /**
   * The recipes of these images, and of all that they are made from.
   * @param {Iterable<string>} images
   */
  behind(images) {
    const found = new Recipes();
    const wanted = new Set(images);
    for (const image of wanted) {
      const recipe = this.get(image);
      if (recipe) found.set(image, recipe);
      for (const input of inputsOf(recipe)) wanted.add(input);
    }
    return found;
  }
}
