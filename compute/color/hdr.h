/*
 * Tone mapping: from one channel's PQ or HLG signal (ITU-R BT.2100) to the light of an ordinary
 * display, both from 0 to 1. Shadows and middle tones keep their level, and highlights are
 * squeezed.
 */
#pragma once

double tone_map_pq(double signal);
double tone_map_hlg(double signal);
