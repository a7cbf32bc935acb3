/* Lets one formula serve a SIMD register of reals on the CPU and a single real on the GPU. */
#pragma once

#include "portable/portable.h"

#if defined(__CUDACC__) || defined(BL_CUDA_SHIM)

enum { BL_WIDE = 1 };
typedef real wide;
typedef bool wide_mask;

#define wide_of(value) ((real)(value))
#define wide_load(from) (*(from))
#define wide_store(to, value) (*(to) = (value))
#define wide_stream wide_store
#define wide_stream_end() ((void)0)
#define wide_load_part(from, count) ((void)(count), *(from))
#define wide_store_part(to, value, count) ((void)(count), *(to) = (value))
#define wide_select(where, then, otherwise) ((where) ? (then) : (otherwise))
#define wide_max BL_MATH(fmax)
#define wide_exp BL_MATH(exp)
#define wide_log BL_MATH(log)
#define wide_log1p BL_MATH(log1p)
#define wide_erfc BL_MATH(erfc)

#else
#include "cpu/simd.h"
#endif
