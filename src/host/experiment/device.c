#include "experiment/device.h"

#include "plan/cuda_module.h"

#include <stdio.h>

static void pass_over_gpu(bl_placement *placement, const bl_error *cause)
{
    *placement = (bl_placement){.kind = BL_CPU};
    snprintf(placement->remark, sizeof placement->remark, "the CPU was used, because %.280s",
             cause->message);
}

bl_status bl_pick_device(bl_device_wish wish, double work, int ordinal, bl_placement *out,
                         bl_error *err)
{
    const bool gains = wish == BL_DEVICE_AUTO && work >= BL_GPU_WORK && bl_cuda_present();
    *out = (bl_placement){wish == BL_DEVICE_CUDA || gains ? BL_CUDA : BL_CPU, gains};
    if (out->kind == BL_CPU)
        return BL_OK;
    bl_plan *trial;
    bl_error failure;
    const bl_device_choice gpu = {.kind = BL_CUDA, .ordinal = ordinal};
    if (bl_plan_new(gpu, &trial, &failure) == BL_OK)
        bl_plan_free(trial);
    else if (gains)
        pass_over_gpu(out, &failure);
    else
        return bl_fail(err, failure.status, "%s", failure.message);
    return BL_OK;
}

bool bl_retreat_to_cpu(bl_placement *placement, const bl_error *failure)
{
    const bool retreats = placement->may_retreat &&
                          (failure->status == BL_ERR_MEMORY || failure->status == BL_ERR_DEVICE);
    if (retreats)
        pass_over_gpu(placement, failure);
    return retreats;
}
