/* The thread that answers jobs which are late or unwanted, and watches the drivers. It calls none.
 */
#pragma once

#include "compute/engine/state.h"

/* Takes the engine, and runs until that is stopping and `watchdog_wake` is signalled. */
void *watchdog_run(void *argument);
