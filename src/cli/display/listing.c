#include "cli/display/listing.h"

#include "cli/display/text.h"

enum { MAX_GRID_COLUMNS = 6, MAX_CELL_WIDTH = 64 };

/* Texts by row and column. The first row is the headings. A column with nothing below its heading is not shown. */
struct grid {
    struct draft draft;
    const char **cells;
    size_t count;
    unsigned right; /* A bit for each column of numbers. */
};

static void add_cells(struct grid *grid, const char *const cells[MAX_GRID_COLUMNS])
{
    for (size_t i = 0; i < MAX_GRID_COLUMNS; i++) {
        const char **grown =
            (const char **)arena_grow(grid->draft.arena, (void *)grid->cells, grid->count, sizeof *grown);
        grid->draft.failed |= !grown;
        if (!grown)
            return;
        grid->cells = grown;
        grown[grid->count++] = cells[i] ? cells[i] : "";
    }
}

static void draw(struct buf *out, const struct grid *grid)
{
    size_t widths[MAX_GRID_COLUMNS] = {0};
    for (size_t i = MAX_GRID_COLUMNS; i < grid->count; i++)
        widths[i % MAX_GRID_COLUMNS] = MAX_OF(widths[i % MAX_GRID_COLUMNS], text_width(grid->cells[i]));
    for (size_t i = 0; i < MIN_OF(grid->count, (size_t)MAX_GRID_COLUMNS); i++)
        if (widths[i] > 0)
            widths[i] = MIN_OF(MAX_OF(widths[i], text_width(grid->cells[i])), i == 0 ? SIZE_MAX : MAX_CELL_WIDTH);
    for (size_t i = 0; i < grid->count; i++) {
        size_t column = i % MAX_GRID_COLUMNS;
        if (grid->right & (1U << column) && widths[column] > 0)
            buf_printf(out, "%*s", (int)widths[column], grid->cells[i]);
        else if (widths[column] > 0)
            text_add_cell(out, grid->cells[i], widths[column]);
        buf_add_text(out, widths[column] > 0 ? "  " : "");
        if (column + 1 < MAX_GRID_COLUMNS)
            continue;
        while (out->size > 0 && out->data[out->size - 1] == ' ')
            out->size--;
        buf_add_char(out, '\n');
    }
    out->failed |= grid->draft.failed;
}

static const char *count_cell(struct grid *grid, int64_t count)
{
    return count < 0 ? NULL : draft_printf(&grid->draft, "%s", text_count((uint64_t)count).text);
}

static const char *size_cell(struct grid *grid, int64_t bytes)
{
    return bytes < 0 ? NULL : draft_printf(&grid->draft, "%s", text_size((double)bytes).text);
}

static int64_t add_known(int64_t sum, int64_t part)
{
    return part < 0 ? sum : MAX_OF(sum, 0) + part;
}

void listing_describe_tables(struct buf *out, const struct table_listing *listing)
{
    AUTO_ARENA arena = {0};
    struct grid grid = {{.arena = &arena}, .right = 1U << 1 | 1U << 2 | 1U << 3};
    struct listed_table total = {.rows = -1, .bytes = -1, .files = -1};
    add_cells(&grid, (const char *[]){"Table", "Rows", "Size", "Files", "Format", "Key"});
    for (const struct listed_table *table = listing->tables; table < listing->tables + listing->count; table++) {
        const char *key = table->format ? NULL : "(none)";
        for (size_t i = 0; i < table->key.count; i++)
            key = draft_printf(&grid.draft, "%s%s%s", i > 0 ? key : "", i > 0 ? ", " : "", table->key.items[i]);
        add_cells(&grid, (const char *[]){table->name, count_cell(&grid, table->rows), size_cell(&grid, table->bytes),
                                          count_cell(&grid, table->files), table->format, key});
        total.rows = add_known(total.rows, table->rows);
        total.bytes = add_known(total.bytes, table->bytes);
        total.files = add_known(total.files, table->files);
    }
    if (listing->count > 1)
        add_cells(&grid, (const char *[]){draft_printf(&grid.draft, "%s tables", text_count(listing->count).text),
                                          count_cell(&grid, total.rows), size_cell(&grid, total.bytes),
                                          count_cell(&grid, total.files), NULL, NULL});
    draw(out, &grid);
}

void listing_describe_columns(struct buf *out, const struct table_listing *listing)
{
    for (const struct listed_table *table = listing->tables; table < listing->tables + listing->count; table++) {
        AUTO_ARENA arena = {0};
        struct grid grid = {.draft.arena = &arena};
        if (listing->count > 1) {
            buf_add_text(out, table > listing->tables ? "\n" : "");
            text_add_cell(out, table->name, text_width(table->name));
            buf_add_text(out, ":\n");
        }
        add_cells(&grid, (const char *[]){"Column", "Type", "Null", "Key", "Default", "Comment"});
        for (size_t i = 0; i < table->column_count; i++) {
            const struct listed_column *column = &table->columns[i];
            add_cells(&grid, (const char *[]){column->name, column->type, column->not_null ? "no" : "yes",
                                              column->key_place ? count_cell(&grid, (int64_t)column->key_place) : NULL,
                                              column->default_value, column->comment});
        }
        draw(out, &grid);
    }
}
