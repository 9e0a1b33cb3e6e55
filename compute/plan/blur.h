#pragma once

#include "compute/plan/plan.h"

/* The mean of each square window's part that lies inside the picture, weighted by alpha. */
bool plan_blur(struct plan *plan, int radius, struct error *err);
