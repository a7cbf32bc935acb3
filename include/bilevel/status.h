/* How calls into the library fail. */
#ifndef BILEVEL_STATUS_H
#define BILEVEL_STATUS_H

#define BL_API __attribute__((visibility("default")))

/** Each struct that a caller makes starts with this number. Structs only grow at their ends, and
 * zero is the default of every field, so a program keeps working with later releases. */
#define BL_API_VERSION 2

typedef enum {
    BL_OK,
    BL_ERR_CONFIG,     /**< bad usage, option, or pairing of solver and problem */
    BL_ERR_DATA,       /**< an input file is missing, damaged or not understood */
    BL_ERR_MEMORY,     /**< the job does not fit in memory */
    BL_ERR_IO,         /**< a result could not be written */
    BL_ERR_DEVICE,     /**< the GPU, or another rank, failed */
    BL_ERR_NUMERIC,    /**< a solve failed or diverged */
    BL_ERR_CALLBACK,   /**< the caller's own code reported a failure */
    BL_ERR_INTERRUPTED /**< the caller asked to stop */
} bl_status;

/** Filled in by a call that fails. Every call accepts NULL in its place. */
typedef struct {
    bl_status status;
    char message[1024];
} bl_error;

#endif
