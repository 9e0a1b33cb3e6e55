#include "compute/paint/stroke.h"

static const struct param point_fields[] = {
    {"x", PARAM_REAL, offsetof(struct pen_event, x), .min = -MAX_COORDINATE, .max = MAX_COORDINATE,
     .help = "Of the pointer."},
    {"y", PARAM_REAL, offsetof(struct pen_event, y), .min = -MAX_COORDINATE, .max = MAX_COORDINATE,
     .help = "Of the pointer."},
    {"pressure", PARAM_REAL, offsetof(struct pen_event, pressure), .preset = "1", .min = 0,
     .max = 1, .help = "Of the pen."},
    {"seconds", PARAM_REAL, offsetof(struct pen_event, seconds), .preset = "0.016666666666666666",
     .min = 0, .max = 1e12, .help = "Since the last point. A pause counts as under 5."},
    {0},
};

static const struct record_type point_type = {point_fields, sizeof(struct pen_event), 2};

static const struct param params[] = {
    {"points", PARAM_RECORDS, offsetof(struct stroke_call, points), .optional = true,
     .record = &point_type,
     .help = "Pointer events, each [x, y, pressure, seconds]; in text, x,y,x,y... Only a later "
             "piece may have none."},
    {"brush", PARAM_BRUSH, offsetof(struct stroke_call, brush), .optional = true,
     .help = "A name from /v1/brushes, or a MyPaint .myb as JSON or a file part. Without it the "
             "brush is plain and round."},
    {"color", PARAM_COLOR, offsetof(struct stroke_call, pen.color), .preset = "black",
     .help = "Of the paint."},
    {"radius", PARAM_REAL, offsetof(struct stroke_call, pen.radius), .optional = true, .min = 0.1,
     .max = MAX_DAB_RADIUS, .help = "In place of the brush's; the plain one's is 4."},
    {"opacity", PARAM_REAL, offsetof(struct stroke_call, pen.opacity), .optional = true, .min = 0,
     .max = 1, .help = "In place of the brush's; the plain one's is 1."},
    {"hardness", PARAM_REAL, offsetof(struct stroke_call, pen.hardness), .optional = true, .min = 0,
     .max = 1, .help = "In place of the brush's; the plain one's is 1, with an antialiased edge."},
    {"erase", PARAM_REAL, offsetof(struct stroke_call, pen.erase), .optional = true, .min = 0,
     .max = 1, .help = "In place of the brush's; 1 makes it an eraser."},
    {"paint", PARAM_CHOICE, offsetof(struct stroke_call, paint), .optional = true,
     .choices = paint_mode_names,
     .help = "As for dabs. It is isolate for the plain brush, and normal for any other."},
    {"tip", PARAM_IMAGE, offsetof(struct stroke_call, tip), .optional = true,
     .help = "A picture in place of the round tip; dark paints."},
    {"texture", PARAM_IMAGE, offsetof(struct stroke_call, texture), .optional = true,
     .help = "A paper grain, repeated from the origin; light resists paint."},
    {"texture_strength", PARAM_REAL, offsetof(struct stroke_call, texture_strength), .preset = "1",
     .min = 0, .max = MAX_TEXTURE_STRENGTH, .help = "Scales the grain."},
    {"more", PARAM_BOOL, offsetof(struct stroke_call, more), .preset = "false",
     .help = "Leaves the stroke open on a stored image, for another piece."},
    {"piece", PARAM_INT, offsetof(struct stroke_call, piece), .preset = "0", .min = 0, .max = 1e9,
     .help = "0 starts a stroke. 1, 2... go on with the open one, and with its settings."},
    {0},
};

static bool plan_op(struct plan *plan, const void *op_args, struct error *err)
{
    return plan_stroke(plan, op_args, err);
}

static bool forecast_op(const struct plan *plan, const void *op_args, struct forecast *forecast)
{
    return forecast_stroke(plan, op_args, forecast);
}

const struct op op_stroke = {
    .name = "stroke",
    .help = "Paints along pointer events, with a plain round brush or a MyPaint one.",
    .example =
        "stroke(points=24,120,70,40,120,116,168,44,216,112,radius=9,color=ffd166,opacity=0.8)",
    .params = params,
    .args_size = sizeof(struct stroke_call),
    .plan = plan_op,
    .forecast = forecast_op,
};
