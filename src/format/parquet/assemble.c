#include "format/parquet/assemble.h"

#include "base/json/write.h"
#include "format/columns/json_value.h"

/* What each item of a repeated node is. */
enum item { ITEM_ITSELF, ITEM_ONLY_CHILD, ITEM_PAIR };

static bool add_node(struct parquet_column *self, const struct parquet_node *node, struct err *err);

static struct leaf *first_leaf(const struct parquet_column *self, const struct parquet_node *node)
{
    return &self->leaves[node->first_leaf - self->node->first_leaf];
}

static bool peek(struct leaf *leaf, struct err *err)
{
    const struct parquet_node *node = leaf->rules.node;
    if (leaf->peeked)
        return true;
    if (!leaf_load(leaf, err))
        return false;
    leaf->repetition = leaf->definition = 0;
    leaf->peeked = true;
    leaf->left--;
    return ((node->repetition_level == 0 || hybrid_take(&leaf->repetitions, &leaf->repetition, 1)) &&
            (node->definition_level == 0 || hybrid_take(&leaf->definitions, &leaf->definition, 1))) ||
           table_damaged(err, "a page's levels are cut short");
}

/* A node that is NULL or empty has one entry in each of its leaves. */
static bool skip_absent(struct parquet_column *self, const struct parquet_node *node, const char *text, struct err *err)
{
    for (struct leaf *leaf = first_leaf(self, node), *end = leaf + node->leaf_count; leaf < end; leaf++) {
        if (!peek(leaf, err))
            return false;
        if (leaf->definition >= node->definition_level)
            return table_damaged(err, "the parts of a nested value disagree");
        leaf->peeked = false;
    }
    buf_add_text(&self->nested.text, text);
    return true;
}

static bool add_leaf(struct parquet_column *self, const struct parquet_node *node, struct err *err)
{
    struct leaf *leaf = first_leaf(self, node);
    uint8_t type = TYPE_NULL;
    union cell cell = {0};
    struct cells out = {&type, &cell, &self->nested.scratch, false};
    if (!peek(leaf, err))
        return false;
    if (leaf->definition != node->definition_level)
        return table_damaged(err, "the parts of a nested value disagree");
    leaf->peeked = false;
    if (!leaf_take_values(leaf, 1, &out, err))
        return false;
    self->nested.out_of_range |= out.out_of_range;
    json_value_write(&self->nested.text, (struct value){(enum type)type, cell});
    return true;
}

static const struct parquet_node *next_sibling(const struct parquet_node *node)
{
    return node + 1 + node->descendants;
}

static bool add_present(struct parquet_column *self, const struct parquet_node *node, struct err *err);

static bool add_item(struct parquet_column *self, const struct parquet_node *node, enum item item, struct err *err)
{
    if (item != ITEM_PAIR)
        return item == ITEM_ITSELF ? add_present(self, node, err) : add_node(self, node + 1, err);
    size_t start = self->nested.text.size;
    if (!add_node(self, node + 1, err))
        return false;
    nested_end_key(&self->nested, start);
    if (node->child_count == 1)
        buf_add_text(&self->nested.text, "null");
    return node->child_count == 1 || add_node(self, next_sibling(node + 1), err);
}

static bool add_items(struct parquet_column *self, const struct parquet_node *node, enum item item, struct err *err)
{
    struct leaf *leaf = first_leaf(self, node);
    const char *brackets = item == ITEM_PAIR ? "{}" : "[]";
    if (!peek(leaf, err))
        return false;
    if (leaf->definition < node->definition_level)
        return skip_absent(self, node, brackets, err);
    for (char before = brackets[0];; before = ',') {
        buf_add_char(&self->nested.text, before);
        if (!add_item(self, node, item, err))
            return false;
        if (!nested_check(&self->nested, &leaf->file->table.allowance, err))
            return false;
        if (!leaf_ended(leaf) && !peek(leaf, err))
            return false;
        if (leaf_ended(leaf) || leaf->repetition < node->repetition_level)
            break;
    }
    buf_add_char(&self->nested.text, brackets[1]);
    return true;
}

/* Older writers left out the middle level of a list. These are the format's rules for telling. */
static enum item list_item(const struct parquet_node *list, const struct parquet_node *repeated)
{
    struct bytes name = repeated->name;
    bool tuple = name.size == list->name.size + 6 && memcmp(name.data, list->name.data, list->name.size) == 0 &&
                 memcmp(name.data + list->name.size, "_tuple", 6) == 0;
    bool itself = repeated->child_count != 1 || repeated[1].repetition == REPEATED || bytes_is(name, "array") || tuple;
    return itself ? ITEM_ITSELF : ITEM_ONLY_CHILD;
}

static bool add_present(struct parquet_column *self, const struct parquet_node *node, struct err *err)
{
    if (node->physical != PHYSICAL_GROUP)
        return add_leaf(self, node, err);
    const struct parquet_node *child = node + 1;
    bool wrapper = node->child_count == 1 && child->repetition == REPEATED;
    if (wrapper && node->as.logical == LOGICAL_LIST)
        return add_items(self, child, list_item(node, child), err);
    if (wrapper && node->as.logical == LOGICAL_MAP && (child->child_count == 1 || child->child_count == 2))
        return add_items(self, child, ITEM_PAIR, err);
    for (size_t i = 0; i < node->child_count; i++, child = next_sibling(child)) {
        buf_add_char(&self->nested.text, i == 0 ? '{' : ',');
        json_write_string(&self->nested.text, child->name);
        buf_add_char(&self->nested.text, ':');
        if (!add_node(self, child, err) || !nested_check(&self->nested, &self->leaves->file->table.allowance, err))
            return false;
    }
    buf_add_char(&self->nested.text, '}');
    return true;
}

static bool add_node(struct parquet_column *self, const struct parquet_node *node, struct err *err)
{
    struct leaf *leaf = first_leaf(self, node);
    if (node->repetition == REPEATED)
        return add_items(self, node, ITEM_ITSELF, err);
    if (!peek(leaf, err))
        return false;
    if (node->repetition == OPTIONAL && leaf->definition < node->definition_level)
        return skip_absent(self, node, "null", err);
    return add_present(self, node, err);
}

bool assemble_row(void *column, struct err *err)
{
    struct parquet_column *self = column;
    for (struct leaf *leaf = self->leaves; leaf < self->leaves + self->node->leaf_count; leaf++)
        if (!peek(leaf, err) || (leaf->repetition != 0 && !table_damaged(err, "the parts of a nested value disagree")))
            return false;
    return add_node(self, self->node, err);
}
