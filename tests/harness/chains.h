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
    "median",
    "median(radius=2)",
    "median(radius=3)",
    "morphology(mode=open)",
    "morphology(mode=close,shape=disc)",
    "morphology(mode=open,radius=7)",
    "morphology(mode=close,radius=7,shape=disc)",
    "threshold(method=otsu)",
    "threshold(method=adaptive)",
    "levels(clip=0.1)",
    "stats(bins=5000)",
    "pool",
    "pool(mode=mean)",
    "pool(mode=min),crop(x=1)",
    "pool(size=9,stride=1,mode=mean)",
    "pool(size=3,stride=2,padding=1,partial=false)",
    "pool(padding=1,mode=mean)",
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
    "perspective(from=3,5,90,-4,120,70,-8,50,width=150)",
    "invert,perspective(matrix=1,0.1,-9,-0.1,1,3,0.001,0.002,1,color=white)",
    /* Both sides of the horizon. */
    "invert,perspective(matrix=1,0,0,0,1,0,0.02,0.03,-1,width=140,height=90)",
    "harris(threshold=0.01,subpixel=true)",
    "invert,harris(threshold=0,suppression=3,max_corners=70,subpixel=true,output=both)",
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

/* These run on channels of data, as with alpha=false. There is one for each kernel. */
static const char *const band_chains[] = {
    "median,morphology(mode=close,radius=2)",
    "levels",
    "stats",
    "perspective(from=3,5,90,-4,120,70,-8,50,width=150,color=606060)",
    "adjust(contrast=1.4,gamma=2.2),invert",
    "pad(left=3,top=1,color=808080),flip",
    "convert(channels=1)",
    "blur(radius=2)",
    "sharpen",
    "convolve(kernel=1,2,-1,width=3)",
    "resize(scale=0.6)",
    "pool(size=3,stride=2,padding=1,mode=mean)",
    "normalize(mean=0.5,std=3)",
    NULL,
};
