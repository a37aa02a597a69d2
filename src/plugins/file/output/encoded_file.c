#include "plugins/file/output/encoded_file.h"

#include <stdlib.h>
#include <unistd.h>

#include "storage/local/descriptor.h"

struct encoded_file {
    struct output counter; /* Passes bytes on to `file`. */
    uint64_t size;
    struct output *file, *compressor;
    struct descriptor standard; /* Standard output, in place of `file`. Its name is set once it is attached. */
    struct encoder *encoder;
};

void encoded_file_drop(struct encoded_file **file)
{
    struct encoded_file *self = *file;
    if (!self)
        return;
    if (self->encoder)
        self->encoder->calls->close(self->encoder);
    output_close(self->compressor);
    output_close(self->file);
    if (self->standard.name)
        descriptor_detach(&self->standard);
    free(self);
    *file = NULL;
}

static bool write_counted(struct output *output, struct bytes data, struct err *err)
{
    struct encoded_file *self = (struct encoded_file *)output;
    self->size += data.size;
    return self->file ? self->file->calls->write(self->file, data, err) : descriptor_write(&self->standard, data, err);
}

uint64_t encoded_file_size(const struct encoded_file *file)
{
    return file->size;
}

static struct output *first_stage(struct encoded_file *self)
{
    return self->compressor ? self->compressor : &self->counter;
}

static bool start(struct encoded_file *self, const struct file_maker *maker, struct output_name name,
                  const struct schema *schema, struct err *err)
{
    static const struct output_calls counter_calls = {.write = write_counted};
    self->counter.calls = &counter_calls;
    if (!maker->staging) {
        if (!descriptor_attach(&self->standard, STDOUT_FILENO, "standard output", maker->host, err))
            return false;
    } else {
        self->file = staging_create(maker->staging, maker->set, name, err);
        if (!self->file)
            return false;
    }
    if (maker->compression > COMPRESSION_NONE) {
        self->compressor = compression_output(maker->compression, &self->counter, maker->entry, err);
        if (!self->compressor)
            return false;
    }
    self->encoder = maker->format->calls->open(maker->format, first_stage(self), schema, err);
    return self->encoder != NULL;
}

struct encoded_file *encoded_file_open(const struct file_maker *maker, struct output_name name,
                                       const struct schema *schema, struct err *err)
{
    struct encoded_file *self = calloc(1, sizeof *self);
    if (!self)
        (void)err_no_memory(err);
    else if (!start(self, maker, name, schema, err))
        encoded_file_drop(&self);
    return self;
}

bool encoded_file_write(struct encoded_file *file, struct batch *batch, struct err *err)
{
    return file->encoder->calls->write(file->encoder, batch, err);
}

bool encoded_file_add(struct encoded_file *file, struct bytes data, struct err *err)
{
    return first_stage(file)->calls->write(first_stage(file), data, err);
}

static bool finish(struct encoded_file *self, struct err *err)
{
    if (!self->encoder->calls->finish(self->encoder, err))
        return false;
    if (self->compressor && !self->compressor->calls->finish(self->compressor, err))
        return false;
    return !self->file || self->file->calls->finish(self->file, err);
}

bool encoded_file_finish(struct encoded_file **file, struct err *err)
{
    bool finished = !*file || finish(*file, err);
    encoded_file_drop(file);
    return finished;
}
