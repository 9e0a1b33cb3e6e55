/* The thread that expires stored images and gives memory back, which may mean calling a driver. */
#pragma once

#include "compute/engine/state.h"

/* Takes the engine, and runs until that is stopping and `changed` is signalled. */
void *janitor_run(void *argument);
