/* Which of libjpeg's complaints count, and what they become. */
#include "compute/codecs/jpeg/common.h"

#include <jerror.h>

static void on_error(j_common_ptr jpeg)
{
    struct jpeg_trap *trap = CONTAINER_OF(jpeg->err, struct jpeg_trap, manager);
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY)
        (void)fail_no_memory(trap->err);
    else if (!jpeg->is_decompressor)
        set_error(trap->err, ERR_INTERNAL, "writing JPEG: %s", message);
    else if (jpeg->err->msg_code == JWRN_HIT_MARKER)
        set_error(trap->err, ERR_DAMAGED_IMAGE,
                  "the JPEG file is cut off, or has lost data" LENIENT_HINT);
    else if (jpeg->err->msg_code == JERR_FRACT_SAMPLE_NOTIMPL)
        set_error(trap->err, ERR_UNSUPPORTED_FORMAT, "JPEG with fractional sampling is not read");
    else
        (void)fail_damaged(trap->err, "JPEG", message);
    longjmp(trap->escape, 1);
}

/* After these warnings libjpeg would go on with grey or made-up blocks. The rest are harmless. */
static void on_message(j_common_ptr jpeg, int level)
{
    int code = jpeg->err->msg_code;
    if (level < 0 && (code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC ||
                      code == JWRN_HUFF_BAD_CODE || code == JWRN_ARITH_BAD_CODE))
        on_error(jpeg);
}

struct jpeg_error_mgr *jpeg_trap_init(struct jpeg_trap *trap, struct error *err)
{
    jpeg_std_error(&trap->manager);
    trap->manager.error_exit = on_error;
    trap->manager.emit_message = on_message;
    trap->err = err;
    return &trap->manager;
}
