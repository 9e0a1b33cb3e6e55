/* Taking from the worker everything but memory, threads and the descriptors that it is given. */
#pragma once

/* Returns an errno, or 0 once every thread is confined for good. */
int confine(void);
