#include "compute/color/hdr.h"

#include <math.h>

/* Where BT.2408 puts a white sheet of paper. Light is measured in multiples of it. */
#define PQ_WHITE_NITS 203.0
#define HLG_WHITE_SIGNAL 0.75

#define PQ_PEAK_NITS 1000.0 /* Of most mastering displays. Anything brighter is clipped. */
#define KNEE 0.5

/* Above the knee, Reinhard's curve, which starts with a slope of 1 and reaches 1 at the peak. */
static double compress(double light, double peak)
{
    if (light <= KNEE)
        return light;
    double over = (fmin(light, peak) - KNEE) / (1 - KNEE), most = (peak - KNEE) / (1 - KNEE);
    return KNEE + (1 - KNEE) * over * (1 + over / (most * most)) / (1 + over);
}

double tone_map_pq(double signal)
{
    const double m1 = 2610.0 / 16384, m2 = 2523.0 / 32;
    const double c1 = 3424.0 / 4096, c2 = 2413.0 / 128, c3 = 2392.0 / 128;
    double root = pow(signal, 1 / m2);
    double nits = 10000 * pow(fmax(root - c1, 0) / (c2 - c3 * root), 1 / m1);
    return compress(nits / PQ_WHITE_NITS, PQ_PEAK_NITS / PQ_WHITE_NITS);
}

static double hlg_scene_light(double signal)
{
    const double a = 0.17883277, b = 0.28466892, c = 0.55991073;
    return signal <= 0.5 ? signal * signal / 3 : (exp((signal - c) / a) + b) / 12;
}

/* HLG's system gamma is 1 on a display of about 330 nits, so the scene's light is shown as it is.
 */
double tone_map_hlg(double signal)
{
    double white = hlg_scene_light(HLG_WHITE_SIGNAL);
    return compress(hlg_scene_light(signal) / white, 1 / white);
}
