/* The thread that expires stored images and gives memory back, which may mean calling a driver. */
#pragma once

#include "compute/engine/state.h"

/* Runs until the engine is stopping and `changed` is signalled. */
void *janitor_run(void *engine);
