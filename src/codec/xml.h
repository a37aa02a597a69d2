/* xml.h: a small XML document as a tree of elements and their text. Attributes are dropped. */
#ifndef CODEC_XML_H
#define CODEC_XML_H

#include "rowferry/arena.h"
#include "rowferry/value.h"

struct xml {
    const char *name;
    char *text; /* Empty if it has children. */
    struct xml *parent, *first, *last, *next;
};

/* The root element, in `arena`. A document that declares entities is refused. */
struct xml *xml_parse(struct arena *arena, struct bytes text, struct err *err);

/* These accept NULL, and give NULL if there is no such element. */
struct xml *xml_child(const struct xml *parent, const char *name);
struct xml *xml_next(const struct xml *element); /* The next sibling that has the same name. */
char *xml_text(const struct xml *parent, const char *name);

#endif
