/* How much an SVG's `use` elements multiply it. librsvg finds that out only by drawing. */
#pragma once

#include "compute/base/util.h"

/*
 * The file's elements, with those that each `use` stands for. It is infinite if they nest too
 * deeply. Of damaged XML it counts what can be read, and leaves the refusal to librsvg.
 */
double svg_count_instances(struct bytes text);
