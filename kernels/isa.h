/* The instruction-set tiers that the CPU loops are compiled for. */
#pragma once

enum isa { ISA_BASE, ISA_AVX2, ISA_AVX512, ISA_COUNT };

/* The best tier that this processor runs. */
enum isa isa_detect(void);

/* "base", "avx2" or "avx512". */
const char *isa_name(enum isa isa);
