/* libjpeg-turbo reads the coefficients and codes the scans, each with tables of its own. */
#include "compute/codecs/jpeg/write_progressive.h"

#include "compute/codecs/jpeg/common.h"
#include "compute/codecs/jpeg/preamble.h"

#define MOST_SCANS 16

/* How a component's AC coefficients are spread over scans. */
struct bands {
    int split;    /* The last coefficient of the first scan. A second one has any others. */
    int low_bits; /* How many bits those leave out. Each comes in a scan of its own. */
};

struct script {
    struct bands luma, chroma;
};

/* The first is the smallest for most photos. The others suit lower and higher qualities. */
static const struct script scripts[] = {{{8, 1}, {8, 0}}, {{2, 1}, {63, 0}}, {{8, 2}, {63, 0}}};

struct rewriting {
    struct jpeg_decompress_struct reader;
    struct jpeg_compress_struct writer;
    struct jpeg_trap trap;
    struct jpeg_progress_mgr progress;
    struct jpeg_destination_mgr destination;
    jpeg_scan_info scans[MOST_SCANS];
    const struct codec_env *env;
    struct buffer *out, *smallest;
};

static void on_progress(j_common_ptr jpeg)
{
    struct rewriting *self = CONTAINER_OF(jpeg->progress, struct rewriting, progress);
    if (!deadline_check(self->env->deadline, self->trap.err))
        longjmp(self->trap.escape, 1);
}

static void offer_free_space(j_compress_ptr jpeg)
{
    struct buffer *out = CONTAINER_OF(jpeg, struct rewriting, writer)->out;
    jpeg->dest->next_output_byte = out->data + out->size;
    jpeg->dest->free_in_buffer = out->capacity - out->size;
}

static boolean on_output_full(j_compress_ptr jpeg)
{
    struct rewriting *self = CONTAINER_OF(jpeg, struct rewriting, writer);
    self->out->size = self->out->capacity;
    if (!buffer_reserve(&self->out, self->out->size + self->out->size / 4 + KIB, self->trap.err))
        longjmp(self->trap.escape, 1);
    offer_free_space(jpeg);
    return TRUE;
}

static void on_output_done(j_compress_ptr jpeg)
{
    struct buffer *out = CONTAINER_OF(jpeg, struct rewriting, writer)->out;
    out->size = out->capacity - jpeg->dest->free_in_buffer;
}

/* What makes the most of the picture comes first: DC, the first bands, then the rest. */
static int list_scans(struct script script, int components, jpeg_scan_info *scans)
{
    jpeg_scan_info *to = scans;
    *to++ = (jpeg_scan_info){components, {0, 1, 2}};
    for (int round = 0; round < 2 + max_int(script.luma.low_bits, script.chroma.low_bits);
         round++) {
        for (int c = 0; c < components; c++) {
            struct bands bands = c ? script.chroma : script.luma;
            int left = bands.low_bits + 1 - round;
            if (round == 0)
                *to++ = (jpeg_scan_info){1, {c}, 1, bands.split, 0, bands.low_bits};
            else if (round == 1 && bands.split < 63)
                *to++ = (jpeg_scan_info){1, {c}, bands.split + 1, 63, 0, bands.low_bits};
            else if (round > 1 && left >= 0)
                *to++ = (jpeg_scan_info){1, {c}, 1, 63, left + 1, left};
        }
    }
    return (int)(to - scans);
}

static void write_script(struct rewriting *self, jvirt_barray_ptr *coefficients,
                         struct script script, struct bytes baseline)
{
    struct jpeg_compress_struct *writer = &self->writer;
    jpeg_copy_critical_parameters(&self->reader, writer);
    writer->scan_info = self->scans;
    writer->num_scans = list_scans(script, writer->num_components, self->scans);
    writer->write_JFIF_header = FALSE;
    jpeg_write_coefficients(writer, coefficients);
    /* The baseline file begins with its metadata. */
    for (struct jpeg_cursor cursor = {baseline, 2};
         jpeg_next_segment(&cursor) && cursor.code >= MARKER_APP0;)
        jpeg_write_marker(writer, cursor.code, cursor.payload.data, (unsigned)cursor.payload.size);
    jpeg_finish_compress(writer);
}

static bool rewrite(struct rewriting *self, struct bytes baseline,
                    const struct encode_options *options)
{
    if (setjmp(self->trap.escape))
        return false;
    jpeg_create_decompress(&self->reader);
    jpeg_create_compress(&self->writer);
    self->reader.progress = self->writer.progress = &self->progress;
    self->writer.dest = &self->destination;
    jpeg_mem_src(&self->reader, baseline.data, baseline.size);
    jpeg_read_header(&self->reader, TRUE);
    jvirt_barray_ptr *coefficients = jpeg_read_coefficients(&self->reader);
    for (int i = 0; i < (options->effort == EFFORT_MAX ? COUNT_OF(scripts) : 1); i++) {
        self->out = buffer_new(self->env->pool, baseline.size + KIB, self->trap.err);
        if (!self->out)
            return false;
        self->out->size = 0;
        write_script(self, coefficients, scripts[i], baseline);
        bool is_smaller = !self->smallest || self->out->size < self->smallest->size;
        buffer_release(is_smaller ? self->smallest : self->out);
        if (is_smaller)
            self->smallest = self->out;
        self->out = NULL;
    }
    return true;
}

bool jpeg_write_progressive(const struct codec_env *env, struct bytes baseline,
                            const struct encode_options *options, struct file *file,
                            struct error *err)
{
    struct rewriting self = {
        .progress = {on_progress},
        .destination = {NULL, 0, offer_free_space, on_output_full, on_output_done},
        .env = env,
    };
    self.reader.err = self.writer.err = jpeg_trap_init(&self.trap, err);
    bool ok = rewrite(&self, baseline, options);
    jpeg_destroy_compress(&self.writer);
    jpeg_destroy_decompress(&self.reader);
    buffer_release(self.out);
    return keep_file_if(ok, self.smallest, file);
}

struct encode_cost jpeg_progressive_cost(struct shape shape, const struct encode_options *options)
{
    /* Two bytes to a coefficient, and up to three files of noise. */
    double samples = 64.0 * jpeg_block_count(jpeg_written_grid(shape, options));
    int tries = options->effort == EFFORT_MAX ? COUNT_OF(scripts) : 1;
    return (struct encode_cost){1e-9 * samples * (2 + 10 * tries),
                                (size_t)(samples * (2 + 1.25 * (tries > 1 ? 3 : 2)))};
}
