#include "codec/xml.h"

#include "base/buf.h"

#if HAVE_EXPAT
#include <expat.h>
#include <limits.h>

struct builder {
    XML_Parser parser;
    struct arena *arena;
    struct xml *open;
    struct buf text;
    const char *fault;
};

static void give_up(struct builder *self, const char *fault)
{
    self->fault = fault;
    (void)XML_StopParser(self->parser, XML_FALSE);
}

static void start_element(void *context, const char *name, const char **attributes)
{
    (void)attributes;
    struct builder *self = context;
    struct xml *element = ARENA_NEW(self->arena, struct xml, 1), *parent = self->open;
    if (!element || !(element->name = arena_string(self->arena, name))) {
        give_up(self, "out of memory");
        return;
    }
    element->parent = parent;
    *(parent->last ? &parent->last->next : &parent->first) = element;
    self->open = parent->last = element;
    buf_clear(&self->text);
}

static void end_element(void *context, const char *name)
{
    (void)name;
    struct builder *self = context;
    if (self->fault)
        return;
    self->open->text = arena_string(self->arena, self->open->first ? "" : buf_text(&self->text));
    if (!self->open->text || self->text.failed)
        give_up(self, "out of memory");
    self->open = self->open->parent;
}

static void add_text(void *context, const char *text, int size)
{
    buf_add(&((struct builder *)context)->text, text, (size_t)size);
}

static void start_doctype(void *context, const char *name, const char *system, const char *public, int has_subset)
{
    (void)name, (void)system, (void)public;
    if (has_subset)
        give_up(context, "it declares entities");
}

struct xml *xml_parse(struct arena *arena, struct bytes text, struct err *err)
{
    struct builder self = {.arena = arena, .open = ARENA_NEW(arena, struct xml, 1)};
    const struct xml *document = self.open;
    if (!document || text.size > INT_MAX || !(self.parser = XML_ParserCreate(NULL))) {
        (void)err_no_memory(err);
        return NULL;
    }
    XML_SetUserData(self.parser, &self);
    XML_SetElementHandler(self.parser, start_element, end_element);
    XML_SetCharacterDataHandler(self.parser, add_text);
    XML_SetStartDoctypeDeclHandler(self.parser, start_doctype);
    bool parsed = XML_Parse(self.parser, text.data, (int)text.size, XML_TRUE) == XML_STATUS_OK;
    if (!parsed)
        err_record(err, ERR_FATAL, "bad XML on line %lu: %s", (unsigned long)XML_GetCurrentLineNumber(self.parser),
                   self.fault ? self.fault : XML_ErrorString(XML_GetErrorCode(self.parser)));
    XML_ParserFree(self.parser);
    buf_free(&self.text);
    return parsed ? document->first : NULL;
}
#else
struct xml *xml_parse(struct arena *arena, struct bytes text, struct err *err)
{
    (void)arena, (void)text;
    err_record(err, ERR_CONFIG, "this build lacks expat; install its development package and build again");
    return NULL;
}
#endif

static struct xml *first_called(struct xml *element, const char *name)
{
    while (element && strcmp(element->name, name) != 0)
        element = element->next;
    return element;
}

struct xml *xml_child(const struct xml *parent, const char *name)
{
    return parent ? first_called(parent->first, name) : NULL;
}

struct xml *xml_next(const struct xml *element)
{
    return element ? first_called(element->next, element->name) : NULL;
}

char *xml_text(const struct xml *parent, const char *name)
{
    const struct xml *child = xml_child(parent, name);
    return child ? child->text : NULL;
}
