/* HEIC on NVDEC, with an OpenCL device in place of CUDA's and a mock of the driver's library. */
#include <limits.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#undef fail /* cmocka's. */
#include "compute/executors/gpu/coders.h"
#include "compute/executors/gpu/heif/blank.h"
#include "compute/executors/gpu/heif/heif.h"
#include "compute/executors/gpu/heif/nvdec.h"
#include "compute/executors/gpu/heif/stream.h"
#include "tests/nvdec/mock.h"
#include "worker/codec_list.h"

#define SKIPPED 77

const struct gpu_codec *const gpu_codecs[] = {&gpu_codec_heif, NULL};

struct bench {
    struct codec_env env;
    struct gpu_backend backend;
    struct gpu_device *device;
    struct gpu_lane *lane;
    struct gpu_coders coders;
};

struct photo {
    struct gpu_decode decode;
    struct file file;
    struct image_header header;
    sem_t done;
};

static bool lane_as_stream(struct gpu_lane *lane, void **stream, struct error *err)
{
    *stream = lane;
    return true;
}

static void *upload(void *stream, void *data, size_t size, void **handle)
{
    struct gpu_lane *lane = stream;
    struct error err;
    struct gpu_buffer *copy = gpu_buffer_new(lane->device, size, &err);
    if (!copy || !lane->device->backend->upload(lane, (struct gpu_rows){copy, 0, size},
                                                (struct host_rows){data, size}, size, 1, &err))
        abort();
    *handle = copy->handle;
    return copy;
}

static void release(void *copy)
{
    gpu_buffer_release(copy);
}

/* False if the known-answer test fails, too. */
static bool open_bench(struct bench *bench)
{
    struct error err;
    nvcuvid_mock = (struct nvcuvid_mock){upload, release};
    bench->env = (struct codec_env){buffer_pool_new(64 * MIB), .threads = 1, .max_pixels = INT_MAX};
    bench->backend = opencl_backend;
    bench->backend.cuda_stream = lane_as_stream;
    bench->device->backend = &bench->backend;
    if (bench->backend.open(bench->device, &err))
        bench->lane = bench->backend.open_lane(bench->device, false, &err);
    if (bench->lane)
        gpu_coders_open(&bench->coders, bench->lane, bench->env.pool, true);
    return bench->coders.count == 1;
}

static void open_photo(const struct bench *bench, const char *name, struct photo *photo)
{
    char path[PATH_MAX];
    struct error err;
    snprintf(path, sizeof path, SEEDS "/%s.heic", name);
    struct buffer *buffer = buffer_new(bench->env.pool, 64 * KIB, &err);
    FILE *file = fopen(path, "rbe");
    if (!buffer || !file)
        abort();
    buffer->size = fread(buffer->data, 1, buffer->size, file);
    fclose(file);
    *photo = (struct photo){.file = {buffer_bytes(buffer), buffer}, .header = {&codec_heif}};
    assert_true(worker_codec_heif.read_header(&bench->env, photo->file, &photo->header, &err));
    sem_init(&photo->done, 0, 0);
}

static void close_photo(struct photo *photo)
{
    gpu_image_release(&photo->decode.image);
    image_header_release(&photo->header);
    buffer_release(photo->file.buffer);
}

static void post(struct gpu_decode *const *files, int count)
{
    for (int i = 0; i < count; i++)
        sem_post(&CONTAINER_OF(files[i], struct photo, decode)->done);
}

static void start(const struct bench *bench, struct photo *photo)
{
    const struct gpu_coder *coder = gpu_find_decoder(&bench->coders, photo->file, &photo->header);
    assert_non_null(coder);
    photo->decode = (struct gpu_decode){photo->file, &photo->header, .done = post};
    if (gpu_decode_prepare(coder, &photo->decode))
        gpu_decode_start(coder, &photo->decode);
    else
        sem_post(&photo->done);
}

/* Empty if the device gave none. */
static struct image download(const struct bench *bench, struct gpu_image *decoded)
{
    struct image image = {0};
    struct error err;
    if (!decoded->buffer || !image_new(&image, bench->env.pool, decoded->shape, &err))
        return image;
    bool queued = bench->backend.download(
        bench->lane, (struct host_rows){image.pixels, image.stride}, gpu_image_rows(decoded, 0, 0),
        image.stride, image.shape.height, &err);
    assert_true(gpu_settle(bench->lane, queued, &err));
    gpu_image_release(decoded);
    return image;
}

static struct image finish(const struct bench *bench, struct photo *photo)
{
    sem_wait(&photo->done);
    return download(bench, &photo->decode.image);
}

static void finish_as_the_cpu_does(const struct bench *bench, struct photo *photo)
{
    struct image got = finish(bench, photo), wanted = {0};
    struct error err;
    assert_string_equal(photo->decode.err.detail, "");
    assert_true(
        worker_codec_heif.decode(&bench->env, photo->file, &photo->header, 8, &wanted, &err));
    assert_true(shape_equal(got.shape, wanted.shape));
    assert_memory_equal(got.pixels, wanted.pixels, shape_bytes(wanted.shape));
    image_release(&got);
    image_release(&wanted);
}

static void files_of_both_depths_at_once_get_the_cpus_pixels(void **state)
{
    struct photo photos[8];
    for (int i = 0; i < COUNT_OF(photos); i++)
        open_photo(*state, i % 2 ? "deep_grid" : "grid", &photos[i]);
    for (int i = 0; i < COUNT_OF(photos); i++)
        start(*state, &photos[i]);
    for (int i = 0; i < COUNT_OF(photos); i++) {
        finish_as_the_cpu_does(*state, &photos[i]);
        close_photo(&photos[i]);
    }
}

static void a_slice_that_ends_early_leaves_grey_in_a_reused_decoder(void **state)
{
    struct photo photo;
    open_photo(*state, "deep_grid", &photo);
    start(*state, &photo);
    finish_as_the_cpu_does(*state, &photo);
    int created = nvcuvid_mock.created;
    nvcuvid_mock.fault = FAULT_SILENT_HALF;
    start(*state, &photo);
    struct image image = finish(*state, &photo);
    nvcuvid_mock.fault = FAULT_NONE;
    assert_int_equal(nvcuvid_mock.created, created);
    assert_non_null(image.buffer);
    const uint16_t *last_row = (const uint16_t *)image_at(&image, 0, image.shape.height - 1);
    for (int i = 0; i < image.shape.width * 3; i++)
        assert_int_equal(last_row[i], (512 * 65535 + 511) / 1023);
    image_release(&image);
    close_photo(&photo);
}

static void a_fault_gives_no_pixels_and_spares_the_next_file(void **state)
{
    const enum mock_fault faults[] = {FAULT_REPORTED, FAULT_NO_MAP, FAULT_LOST_FRAME};
    struct photo photo;
    open_photo(*state, "grid", &photo);
    for (int i = 0; i < COUNT_OF(faults); i++) {
        nvcuvid_mock.fault = faults[i];
        start(*state, &photo);
        assert_null(finish(*state, &photo).buffer);
        assert_int_not_equal(photo.decode.err.code, ERR_NONE);
        nvcuvid_mock.fault = FAULT_NONE;
        start(*state, &photo);
        finish_as_the_cpu_does(*state, &photo);
    }
    close_photo(&photo);
}

static void the_setting_or_a_failed_selftest_leaves_heic_to_the_cpu(void **state)
{
    const struct bench *bench = *state;
    struct gpu_coders coders = {0};
    gpu_coders_open(&coders, bench->lane, bench->env.pool, false);
    for (enum mock_fault fault = FAULT_SILENT_HALF; fault <= FAULT_LOST_FRAME; fault++) {
        nvcuvid_mock.fault = fault;
        gpu_coders_open(&coders, bench->lane, bench->env.pool, true);
    }
    nvcuvid_mock.fault = FAULT_NONE;
    assert_int_equal(coders.count, 0);
}

static void a_start_code_inside_a_slice_never_reaches_the_driver(void **state)
{
    struct photo photo;
    open_photo(*state, "grid", &photo);
    struct heif_extent tile = heif_checked_layout(photo.file.bytes, &photo.header)->tiles[1];
    store_bytes(photo.file.buffer->data + tile.offset + tile.size / 2, LITERAL("\0\0\1"));
    start(*state, &photo);
    assert_null(finish(*state, &photo).buffer);
    assert_non_null(strstr(photo.decode.err.detail, "not plain"));
    close_photo(&photo);
}

static void no_number_of_a_workers_layout_is_trusted(void **state)
{
    struct photo photo;
    open_photo(*state, "grid", &photo);
    struct buffer *layout = photo.header.tiles;
    const i32 lies[] = {-1, INT32_MIN, INT32_MAX, 100000};
    for (size_t at = 0; at < layout->size; at += sizeof(i32)) {
        if (at - offsetof(struct heif_grid, matrix) < sizeof(struct ycbcr_matrix))
            continue;
        i32 *number = (i32 *)(layout->data + at), truth = *number;
        for (int i = 0; i < COUNT_OF(lies); i++) {
            *number = lies[i];
            assert_false(gpu_codec_heif.can_decode(photo.file, &photo.header));
        }
        *number = truth;
    }
    assert_true(gpu_codec_heif.can_decode(photo.file, &photo.header));
    layout->size--;
    assert_false(gpu_codec_heif.can_decode(photo.file, &photo.header));
    close_photo(&photo);
}

static void blank_pictures_of_any_format_are_grey_and_few_decoders_stay_open(void **state)
{
    const struct bench *bench = *state;
    struct error err;
    int open_before = nvcuvid_mock.created - nvcuvid_mock.destroyed;
    struct nvdec *nvdec = nvdec_open(bench->device, bench->env.pool, &err);
    for (int i = 0; i < 24; i++) {
        int largest = 4 + i % 3, least = min_int(3 + i / 6, largest), bits = 8 + i / 3 % 2 * 2;
        int width = (int)round_up(144 + 8 * (size_t)i, 1u << least);
        int height = (int)round_up(328 - 8 * (size_t)i, 1u << least);
        struct rect all = make_rect(0, 0, width, height);
        struct heif_grid grid = {
            {width, height, HEVC_420, bits, bits, least, largest},
            all,
            1,
            1,
            all,
            {{{1}, {0, 1}, {0, 0, 1}}},
        };
        struct buffer *blank = hevc_blank_new(&grid.format, bench->env.pool, &err);
        struct gpu_image decoded;
        assert_true(
            nvdec_decode(nvdec, bench->lane, &grid, buffer_bytes(blank), NULL, &decoded, &err));
        struct image image = download(bench, &decoded);
        if (!image.pixels)
            abort();
        size_t step = (size_t)sample_bytes(image.shape.type);
        assert_int_equal(bits > 8 ? load_le16(image.pixels) : *image.pixels, 1 << (bits - 1));
        assert_memory_equal(image.pixels, image.pixels + step, shape_bytes(image.shape) - step);
        image_release(&image);
        buffer_release(blank);
    }
    assert_int_equal(nvcuvid_mock.created - nvcuvid_mock.destroyed, open_before + 16);
    nvdec_close(nvdec);
    assert_int_equal(nvcuvid_mock.created - nvcuvid_mock.destroyed, open_before);
}

int main(void)
{
    static struct bench bench;
    struct error err;
    if (!opencl_backend.discover(&bench.device, 1, &err)) {
        puts(err.detail);
        return SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(files_of_both_depths_at_once_get_the_cpus_pixels, &bench),
        cmocka_unit_test_prestate(a_slice_that_ends_early_leaves_grey_in_a_reused_decoder, &bench),
        cmocka_unit_test_prestate(a_fault_gives_no_pixels_and_spares_the_next_file, &bench),
        cmocka_unit_test_prestate(the_setting_or_a_failed_selftest_leaves_heic_to_the_cpu, &bench),
        cmocka_unit_test_prestate(a_start_code_inside_a_slice_never_reaches_the_driver, &bench),
        cmocka_unit_test_prestate(no_number_of_a_workers_layout_is_trusted, &bench),
        cmocka_unit_test_prestate(blank_pictures_of_any_format_are_grey_and_few_decoders_stay_open,
                                  &bench),
    };
    if (!open_bench(&bench))
        return EXIT_FAILURE;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    gpu_coders_close(&bench.coders);
    bench.backend.close_lane(bench.lane);
    bench.backend.close(bench.device);
    buffer_pool_free(bench.env.pool);
    return failures || nvcuvid_mock.created != nvcuvid_mock.destroyed;
}
