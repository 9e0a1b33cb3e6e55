/* Chains chosen to reach each fast path of compositing and painting. */
#pragma once

#include <stddef.h>

/* Round and micro dabs that lie on even the smallest picture, with each way to lay ink. */
#define SOME_DABS                                                                            \
    "[[0.7,0.4,1.6,\"ff8000\",0.9,0.6,2,30],[20,9,34,\"3050ff\",0.7],[3,2,0.4],"             \
    "[9.3,1.2,12,\"20c040c0\",0.8,0.3,3,-50,0.5],[40,30,70,\"c02080\",0.5,1,1,0,0,0.6,0.3]," \
    "[300,2,45,\"white\",1,0.9,1,0,1],[2,300,2.5,\"808080\",1,0.5,1,0,0,0,1]]"
#define SOME_POINTS "points=[[1,1,0.3],[40,12,1],[70,2,0.7],[10,80,0.9],[3,2,0.5]]"
#define SMUDGE_BRUSH                                                      \
    "brush={\"version\":3,\"settings\":{\"smudge\":{\"base_value\":0.7}," \
    "\"dabs_per_actual_radius\":{\"base_value\":0.7},\"offset_by_random\":{\"base_value\":0.4}}}"

static const char *const paint_chains[] = {
    /* Bytes over bytes, with the source aligned, shifted, and partly outside. */
    "convert(type=u8,channels=4),blend(source={\"image\":\"source\",\"ops\":"
    "[{\"op\":\"convert\",\"type\":\"u8\",\"channels\":4}]})",
    "convert(type=u8,channels=4),blend(source={\"image\":\"source\",\"ops\":"
    "[{\"op\":\"convert\",\"type\":\"u8\",\"channels\":4}]},x=3,y=-1,opacity=0.6)",
    "blend(source=logo,gravity=southeast,x=2,y=1)",
    "blend(source=source,mask=mask,mode=soft-light,gravity=center),crop(x=1)",
    "blend(source=source,mode=dst-atop,x=5)",
    "fill(color=3080c0c0,mode=hue),fill(color=c04020,mode=color-burn,mask=mask)",
    "gradient(x0=3.2,y0=1,x1=90,y1=40.5,from=ff000020,to=0040ff,dither=true,mode=src-atop)",
    "circle(x=20.3,y=4,radius=61.7,pattern=pattern,mode=src)",
    "dabs(dabs=" SOME_DABS ")",
    "dabs(dabs=" SOME_DABS ",texture=texture,texture_strength=0.6,paint=locked),crop(x=1)",
    "dabs(dabs=" SOME_DABS ",paint=isolate)",
    "dabs(dabs=" SOME_DABS ",tip=tip,texture=texture,texture_strength=0.3)",
    "stroke(" SOME_POINTS ",color=ff4000,opacity=0.5,radius=6)",
    "stroke(" SOME_POINTS ",erase=1,tip=tip,radius=9)",
    "stroke(" SOME_POINTS ",color=2060ff," SMUDGE_BRUSH ")",
    "stroke(" SOME_POINTS ",paint=isolate,tip=tip,texture=texture," SMUDGE_BRUSH ")",
    "stroke(" SOME_POINTS ",color=2060ff,mask=mask," SMUDGE_BRUSH ")",
    "invert(mask=mask),grayscale(mask=source),round(mask=tip),crop(x=1)",
    "flood(x=0,y=0,color=ff800080,tolerance=0.6),flood(x=0,y=0,color=white,mask=mask)",
    NULL,
};
