#include "compute/store/stored_image.h"

#include "compute/plan/plan.h"
#include "compute/store/canvas.h"

struct stored_image stored_image_retain(const struct stored_image *image)
{
    canvas_retain(image->canvas);
    open_edit_retain(image->open_edit);
    return *image;
}

void stored_images_release(struct stored_image *images, int count)
{
    for (int i = 0; i < count; i++) {
        canvas_release(images[i].canvas);
        open_edit_release(images[i].open_edit);
        images[i] = (struct stored_image){0};
    }
}
