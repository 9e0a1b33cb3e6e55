/* Chains chosen to reach each fast path, and each edge of one. They run on every kind of image. */
#pragma once

#include <stddef.h>

static const char *const filter_chains[] = {
    "invert",
    "adjust(contrast=1.4,gamma=2.2),invert",
    "crop(x=1),invert",
    "blur(radius=1)",
    "blur(radius=1),crop(x=1,y=1)",
    "blur(radius=15)",
    "blur(radius=44)", /* The last whose means are taken in floats. */
    "blur(radius=64)",
    "blur(radius=255)",
    "gaussian(sigma=0.3)",
    "gaussian(sigma=3)",
    "gaussian(sigma=20)",
    "gaussian(sigma=42)", /* The last that takes one kernel with alpha. */
    "pool",
    "pool(mode=mean)",
    "pool(mode=min),crop(x=1)",
    "pool(size=9,stride=1,mode=mean)",
    "resize(scale=0.25,filter=box)",
    /* Rows of 41 RGB pixels end just short of a GPU's stride. */
    "resize(width=82,height=64,fit=fill),pool",
    "resize(width=164,height=64,fit=fill),resize(scale=0.25,filter=box)",
    "resize(scale=0.25)",
    "resize(width=7)",
    "resize(scale=1.3,filter=bicubic)",
    "rotate(angle=10,color=white)",
    "rotate(angle=-100)",
    "rotate(angle=90),flip",
    "harris(threshold=0.01,subpixel=true)",
    "harris(threshold=0,min_response=-1,suppression=1,max_corners=1000000)",
    "harris(output=response)",
    "harris(smoothing=31,window=31,output=response)",
    "harris(smoothing=1,window=1,output=response)",
    "gaussian,sharpen,resize(scale=0.6),blur(radius=2),adjust(saturation=2),harris(output=both)",
    NULL,
};

/* Random pictures have no border, and random calls seldom have a focus or both sides. */
static const char *const web_chains[] = {
    "pad(left=70,top=35,right=3,bottom=1,color=white),trim",
    "pad(left=1,top=2,right=67,bottom=40),trim(threshold=0.6)",
    "trim(threshold=0.9,color=black)",
    "resize(width=20,height=9,fit=cover,gravity=smart)",
    "resize(width=9,height=20,fit=cover,focus=0.3,0.8,linear=true)",
    "resize(width=40,height=30,fit=pad,gravity=east,color=ff000080),round",
    "pixelate(size=3)",
    "pixelate(size=300)",
    "blend(source=a,mask=b,scale=0.3,tile=true,gravity=center,x=5)",
    NULL,
};
