/* A database's types, sequences, routines, views, triggers and the like, each with the statement that makes it.
 *
 * The server writes the statements, in one query for each kind. It leaves a name's schema out where the search path
 * finds it, so those objects go to the target's own schema. */
#include "sql/ddl/application.h"
#include "sql/drivers/postgresql/pg.h"

enum { OLDEST_VERSION = 110000 };

/* Each query gives these cells, as far as it has them. RELATION is the oid of the table that the object belongs to. */
enum { KIND, NAME, RELATION, STATEMENT, EXTRA, TABLE_SCHEMA, TABLE };

/* Whether an object is the user's: made after the cluster, not temporary, and no part of an extension or a type. */
#define IS_USERS(catalog, id)                                                                                    \
    id " >= 16384 AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = '" catalog "'::regclass AND objid = " id \
       " AND objsubid = 0 AND deptype IN ('e', 'i'))"
#define IS_LASTING(schema) schema "::regnamespace::text !~ '^pg_'"
#define IS_USERS_RELATION(id)                                                                                 \
    id " >= 16384 AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = " id \
       " AND deptype = 'e')"
#define COMMENT_ON(what, name, catalog, id)                                                                     \
    "COALESCE(E';\\nCOMMENT ON ' || " what " || ' ' || " name " || ' IS ' || quote_literal(obj_description(" id \
    ", '" catalog "')), '')"
#define COLLATION_OF(id, usual)                                                                                    \
    "COALESCE((SELECT ' COLLATE ' || quote_ident(collname) FROM pg_collation WHERE oid = " id " AND oid <> " usual \
    "), '')"
#define ON_TABLE(name, table) "quote_ident(" name ") || ' ON ' || " table "::regclass"
#define REGCLASS_TEXT "quote_literal(c.oid::regclass::text) || '::regclass'"

/* clang-format off */
static const struct object_query {
    enum sql_phase phase;
    enum { OWN_KIND, ABSORBED, SHARED, NOT_MADE } use;
    const char *sql;
} queries[] = {
    {PHASE_TYPES, SHARED,
     "SELECT 'schema', quote_ident(nspname), 0, 'CREATE SCHEMA IF NOT EXISTS ' || quote_ident(nspname), NULL "
     "FROM pg_namespace n WHERE nspname !~ '^pg_' AND nspname <> ALL (current_schemas(false) || "
     "'information_schema'::name) AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_namespace'::regclass AND "
     "objid = n.oid AND deptype = 'e') ORDER BY nspname"},
    {PHASE_TYPES, SHARED,
     "SELECT 'extension', quote_ident(extname), 0, 'CREATE EXTENSION IF NOT EXISTS ' || quote_ident(extname) || CASE "
     "WHEN nspname = ANY (current_schemas(true)) THEN '' ELSE ' SCHEMA ' || quote_ident(nspname) END, NULL "
     "FROM pg_extension e JOIN pg_namespace n ON n.oid = extnamespace WHERE e.oid >= 16384 ORDER BY e.oid"},
    {PHASE_TYPES, ABSORBED,
     "SELECT 'collation', name, 0, format('CREATE COLLATION %s (provider = %s, locale = %L%s)', name, "
     "CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END, "
     "COALESCE(j->>'colllocale', j->>'colliculocale', j->>'collcollate'), "
     "CASE j->>'collisdeterministic' WHEN 'false' THEN ', deterministic = false' END), NULL "
     "FROM pg_collation c, to_jsonb(c) j, LATERAL (SELECT CASE WHEN pg_collation_is_visible(c.oid) THEN '' ELSE "
     "collnamespace::regnamespace || '.' END || quote_ident(collname)) n (name) "
     "WHERE collnamespace <> 'pg_catalog'::regnamespace AND " IS_USERS("pg_collation", "c.oid") " ORDER BY c.oid"},
    {PHASE_TYPES, ABSORBED,
     "SELECT CASE typtype WHEN 'd' THEN 'domain' ELSE 'type' END, t.oid::regtype::text, 0, CASE typtype "
     "WHEN 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', t.oid::regtype, (SELECT string_agg(quote_literal(enumlabel), "
     "', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid)) "
     "WHEN 'd' THEN concat('CREATE DOMAIN ', t.oid::regtype, ' AS ', format_type(typbasetype, typtypmod), "
     COLLATION_OF("t.typcollation", "100") ", ' DEFAULT ' || pg_get_expr(typdefaultbin, 0), CASE WHEN typnotnull THEN "
     "' NOT NULL' END, (SELECT string_agg(format(' CONSTRAINT %I %s', conname, pg_get_constraintdef(oid)), '' ORDER BY "
     "conname) FROM pg_constraint WHERE contypid = t.oid AND contype = 'c')) "
     "WHEN 'r' THEN (SELECT concat('CREATE TYPE ', t.oid::regtype, ' AS RANGE (subtype = ', rngsubtype::regtype, "
     "', subtype_diff = ' || NULLIF(rngsubdiff::text, '-'), ')') FROM pg_range WHERE rngtypid = t.oid) "
     "WHEN 'c' THEN format('CREATE TYPE %s AS (%s)', t.oid::regtype, (SELECT string_agg(quote_ident(attname) || ' ' || "
     "format_type(atttypid, atttypmod) || " COLLATION_OF("attcollation", "100") ", ', ' ORDER BY attnum) FROM "
     "pg_attribute WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped)) END || "
     COMMENT_ON("'TYPE'", "t.oid::regtype", "pg_type", "t.oid") ", NULL "
     "FROM pg_type t WHERE " IS_LASTING("typnamespace") " AND " IS_USERS("pg_type", "t.oid") " ORDER BY t.oid"},
    {PHASE_TYPES, OWN_KIND,
     "SELECT 'sequence', c.oid::regclass::text, COALESCE((SELECT refobjid FROM pg_depend WHERE classid = "
     "'pg_class'::regclass AND objid = c.oid AND deptype = 'a' AND refobjsubid > 0), 0), "
     "format('CREATE SEQUENCE %s AS %s INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s%s', c.oid::regclass, "
     "seqtypid::regtype, seqincrement, seqmin, seqmax, seqstart, seqcache, CASE WHEN seqcycle THEN ' CYCLE' END), "
     "format('SELECT format(%L, %L, last_value, is_called, %L, last_value, is_called) FROM %s', "
     "'SELECT setval(%s, %s, %L) FROM %s WHERE (last_value::numeric * ' || sign(seqincrement) || ', is_called) < "
     "(%s::numeric * ' || sign(seqincrement) || ', %L)', " REGCLASS_TEXT ", c.oid::regclass, c.oid::regclass) "
     "FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid WHERE relpersistence <> 't' AND "
     IS_USERS("pg_class", "c.oid") " ORDER BY c.oid"},
    {PHASE_TYPES, OWN_KIND,
     "SELECT CASE prokind WHEN 'p' THEN 'procedure' ELSE 'function' END, p.oid::regprocedure::text, 0, "
     "'CREATE ' || word || ' ' || CASE WHEN pg_function_is_visible(p.oid) THEN '' ELSE schema END || "
     "rtrim(substr(pg_get_functiondef(p.oid), length('CREATE OR REPLACE ' || word || ' ' || schema) + 1), E'\\n') || "
     COMMENT_ON("word", "p.oid::regprocedure", "pg_proc", "p.oid") ", NULL FROM pg_proc p, LATERAL (SELECT CASE prokind "
     "WHEN 'p' THEN 'PROCEDURE' ELSE 'FUNCTION' END, pronamespace::regnamespace || '.') n (word, schema) "
     "WHERE prokind <> 'a' AND " IS_LASTING("pronamespace") " AND " IS_USERS("pg_proc", "p.oid") " ORDER BY p.oid"},
    {PHASE_TYPES, OWN_KIND,
     "SELECT 'aggregate', p.oid::regprocedure::text, 0, CASE WHEN aggkind = 'n' THEN concat('CREATE AGGREGATE ', "
     "CASE WHEN NOT pg_function_is_visible(p.oid) THEN pronamespace::regnamespace || '.' END, quote_ident(proname), "
     "'(', COALESCE(NULLIF(pg_get_function_arguments(p.oid), ''), '*'), ') (SFUNC = ', aggtransfn, ', STYPE = ', "
     "aggtranstype::regtype, ', FINALFUNC = ' || NULLIF(aggfinalfn::text, '-'), CASE WHEN aggfinalextra THEN "
     "', FINALFUNC_EXTRA' END, ', COMBINEFUNC = ' || NULLIF(aggcombinefn::text, '-'), ', INITCOND = ' || "
     "quote_literal(agginitval), ')') END, NULL FROM pg_aggregate JOIN pg_proc p ON p.oid = aggfnoid WHERE "
     IS_USERS("pg_proc", "p.oid") " ORDER BY p.oid"},
    {PHASE_PARTITIONS, ABSORBED,
     "WITH RECURSIVE tree (id, parent, root, level) AS (SELECT oid, 0::oid, oid, 0 FROM pg_class WHERE relkind = 'p' "
     "AND NOT relispartition UNION ALL SELECT inhrelid, id, root, level + 1 FROM tree JOIN pg_inherits ON inhparent = id) "
     "SELECT 'partition', id::regclass::text, root, concat('CREATE TABLE ', id::regclass, ' PARTITION OF ', "
     "parent::regclass, ' ', pg_get_expr(relpartbound, id), ' PARTITION BY ' || pg_get_partkeydef(id)) || "
     COMMENT_ON("'TABLE'", "id::regclass", "pg_class", "id") ", NULL "
     "FROM tree JOIN pg_class c ON c.oid = id WHERE level > 0 ORDER BY level, id"},
    {PHASE_PARTITIONS, ABSORBED,
     "SELECT 'owner of sequence', c.oid::regclass::text, refobjid, format('ALTER SEQUENCE %s OWNED BY %s.%I', "
     "c.oid::regclass, refobjid::regclass, (SELECT attname FROM pg_attribute WHERE attrelid = refobjid AND attnum = "
     "refobjsubid)), NULL FROM pg_class c JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = c.oid AND "
     "deptype = 'a' AND refobjsubid > 0 WHERE relkind = 'S' AND relpersistence <> 't' ORDER BY c.oid"},
    /* What a partition has beyond its parent's, and the constraints that no definition holds. */
    {PHASE_CONSTRAINTS, OWN_KIND,
     "SELECT 'constraint', " ON_TABLE("conname", "conrelid") ", conrelid, format('ALTER TABLE %s ADD CONSTRAINT %I %s', "
     "conrelid::regclass, conname, pg_get_constraintdef(k.oid)), NULL FROM pg_constraint k JOIN pg_class c ON c.oid = "
     "conrelid WHERE (contype = 'x' OR (relispartition AND contype IN ('p', 'u', 'c', 'f'))) AND conislocal AND "
     "conparentid = 0 AND " IS_USERS_RELATION("conrelid") " ORDER BY contype = 'f', k.oid"},
    {PHASE_CONSTRAINTS, OWN_KIND,
     "SELECT 'inheritance', inhrelid::regclass || ' FROM ' || inhparent::regclass, inhrelid, format('ALTER TABLE %s "
     "INHERIT %s', inhrelid::regclass, inhparent::regclass), NULL FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid "
     "WHERE relkind = 'r' AND NOT relispartition ORDER BY inhrelid, inhseqno"},
    {PHASE_VIEWS, OWN_KIND,
     "SELECT lower(word), c.oid::regclass::text, c.oid, concat('CREATE ', word, ' ', c.oid::regclass, ' WITH (' || "
     "array_to_string(reloptions, ', ') || ')', E' AS\\n', rtrim(pg_get_viewdef(c.oid), ';'), CASE WHEN NOT "
     "relispopulated THEN ' WITH NO DATA' END) || " COMMENT_ON("word", "c.oid::regclass", "pg_class", "c.oid") " || "
     "COALESCE((SELECT string_agg(format(E';\\nCOMMENT ON COLUMN %s.%I IS %L', c.oid::regclass, attname, "
     "col_description(c.oid, attnum)), '' ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND "
     "col_description(c.oid, attnum) IS NOT NULL), ''), NULL FROM pg_class c, LATERAL (SELECT CASE relkind WHEN 'v' THEN "
     "'VIEW' ELSE 'MATERIALIZED VIEW' END) n (word) WHERE relkind IN ('v', 'm') AND relpersistence <> 't' AND "
     IS_USERS_RELATION("c.oid") " ORDER BY c.oid"},
    {PHASE_TRIGGERS, OWN_KIND,
     "SELECT 'index', indexrelid::regclass::text, indrelid, pg_get_indexdef(indexrelid, 0, true), NULL FROM pg_index "
     "JOIN pg_class c ON c.oid = indrelid JOIN pg_class i ON i.oid = indexrelid WHERE (c.relkind = 'm' OR "
     "c.relispartition) AND NOT i.relispartition AND indisvalid AND " IS_USERS("pg_class", "indexrelid") " ORDER BY i.oid"},
    {PHASE_TRIGGERS, OWN_KIND,
     "SELECT 'trigger', " ON_TABLE("tgname", "tgrelid") ", tgrelid, pg_get_triggerdef(t.oid, true) || CASE tgenabled WHEN "
     "'O' THEN '' ELSE format(E';\\nALTER TABLE %s %s TRIGGER %I', tgrelid::regclass, CASE tgenabled WHEN 'D' THEN "
     "'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE ALWAYS' END, tgname) END, CASE WHEN tgenabled = 'O' THEN "
     "format('ALTER TABLE %s\t TRIGGER %I', tgrelid::regclass, tgname) END FROM pg_trigger t WHERE NOT tgisinternal AND "
     "COALESCE(to_jsonb(t)->>'tgparentid', '0') = '0' AND " IS_USERS_RELATION("tgrelid") " ORDER BY t.oid"},
    {PHASE_TRIGGERS, OWN_KIND,
     "SELECT 'rule', " ON_TABLE("rulename", "ev_class") ", ev_class, rtrim(pg_get_ruledef(oid, true), ';') || CASE "
     "ev_enabled WHEN 'D' THEN format(E';\\nALTER TABLE %s DISABLE RULE %I', ev_class::regclass, rulename) ELSE '' END, "
     "CASE WHEN ev_enabled = 'O' THEN format('ALTER TABLE %s\t RULE %I', ev_class::regclass, rulename) END "
     "FROM pg_rewrite WHERE rulename <> '_RETURN' AND " IS_USERS_RELATION("ev_class") " ORDER BY oid"},
    {PHASE_TRIGGERS, OWN_KIND,
     "SELECT 'policy', " ON_TABLE("polname", "polrelid") ", polrelid, concat('CREATE POLICY ', "
     ON_TABLE("polname", "polrelid") ", CASE WHEN NOT polpermissive THEN ' AS RESTRICTIVE' END, ' FOR ', CASE polcmd "
     "WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END, ' TO ', "
     "(SELECT string_agg(CASE r WHEN 0 THEN 'PUBLIC' ELSE r::regrole::text END, ', ') FROM unnest(polroles) r), "
     "' USING (' || pg_get_expr(polqual, polrelid) || ')', ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || "
     "')'), NULL FROM pg_policy ORDER BY oid"},
    {PHASE_TRIGGERS, OWN_KIND,
     "SELECT 'row security of', oid::regclass::text, oid, concat('ALTER TABLE ', oid::regclass, ' ENABLE ROW LEVEL "
     "SECURITY', CASE WHEN relforcerowsecurity THEN ', FORCE ROW LEVEL SECURITY' END), NULL FROM pg_class WHERE "
     "relrowsecurity ORDER BY 3"},
    /* A partition has its parent's columns, and a view has none of its own, until they are altered. */
    {PHASE_TRIGGERS, ABSORBED,
     "SELECT 'column settings of', c.oid::regclass::text, c.oid, format('ALTER TABLE ONLY %s ', c.oid::regclass) || "
     "string_agg(format('ALTER %I SET %s', a.attname, setting), ', ' ORDER BY a.attnum), NULL FROM pg_class c JOIN "
     "pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped LEFT JOIN pg_attrdef d ON d.adrelid = "
     "c.oid AND d.adnum = a.attnum LEFT JOIN pg_inherits ON inhrelid = c.oid LEFT JOIN pg_attribute p ON p.attrelid = "
     "inhparent AND p.attname = a.attname LEFT JOIN pg_attrdef e ON e.adrelid = inhparent AND e.adnum = p.attnum, "
     "unnest(ARRAY['DEFAULT ' || NULLIF(pg_get_expr(d.adbin, c.oid), pg_get_expr(e.adbin, inhparent)), CASE WHEN "
     "a.attnotnull AND NOT p.attnotnull THEN 'NOT NULL' END]) setting WHERE (relkind = 'v' OR (relispartition AND "
     "relkind IN ('r', 'p'))) AND setting IS NOT NULL AND relpersistence <> 't' AND " IS_USERS_RELATION("c.oid")
     " GROUP BY c.oid ORDER BY c.oid"},
    /* A table may become unlogged only after those that refer to it, which are mostly younger. */
    {PHASE_TRIGGERS, ABSORBED,
     "SELECT 'settings of', c.oid::regclass::text, c.oid, format('ALTER TABLE %s %s', c.oid::regclass, settings), NULL "
     "FROM pg_class c, concat_ws(', ', CASE relpersistence WHEN 'u' THEN 'SET UNLOGGED' END, 'SET (' || "
     "array_to_string(reloptions, ', ') || ')', 'REPLICA IDENTITY ' || CASE relreplident WHEN 'f' THEN 'FULL' WHEN 'n' "
     "THEN 'NOTHING' WHEN 'i' THEN (SELECT 'USING INDEX ' || quote_ident(i.relname) FROM pg_index JOIN pg_class i ON "
     "i.oid = indexrelid WHERE indrelid = c.oid AND indisreplident) END) settings WHERE relkind = 'r' AND settings <> '' "
     "AND relpersistence <> 't' AND " IS_USERS_RELATION("c.oid") " ORDER BY c.oid DESC"},
    /* Everyone may call a new routine. */
    {PHASE_TRIGGERS, ABSORBED,
     "SELECT 'privacy of', p.oid::regprocedure::text, 0, format('REVOKE ALL ON ROUTINE %s FROM PUBLIC', "
     "p.oid::regprocedure), NULL FROM pg_proc p WHERE proacl IS NOT NULL AND NOT EXISTS (SELECT FROM aclexplode(proacl) "
     "WHERE grantee = 0) AND " IS_LASTING("pronamespace") " AND " IS_USERS("pg_proc", "p.oid") " ORDER BY p.oid"},
    {PHASE_TRIGGERS, OWN_KIND,
     "SELECT 'comment on ' || lower(word), name, owner, format('COMMENT ON %s %s IS %L', word, name, description), NULL "
     "FROM pg_description, LATERAL ("
     "SELECT 'INDEX', indexrelid::regclass::text, indrelid FROM pg_index WHERE indexrelid = objoid AND classoid = "
     "'pg_class'::regclass UNION ALL SELECT 'SEQUENCE', seqrelid::regclass::text, 0 FROM pg_sequence WHERE seqrelid = "
     "objoid AND classoid = 'pg_class'::regclass "
     "UNION ALL SELECT 'CONSTRAINT', " ON_TABLE("conname", "conrelid") ", conrelid FROM pg_constraint WHERE oid = objoid "
     "AND conrelid <> 0 AND classoid = 'pg_constraint'::regclass "
     "UNION ALL SELECT 'TRIGGER', " ON_TABLE("tgname", "tgrelid") ", tgrelid FROM pg_trigger WHERE oid = objoid AND "
     "classoid = 'pg_trigger'::regclass "
     "UNION ALL SELECT 'POLICY', " ON_TABLE("polname", "polrelid") ", polrelid FROM pg_policy WHERE oid = objoid AND "
     "classoid = 'pg_policy'::regclass) c (word, name, owner) WHERE objoid >= 16384 ORDER BY objoid"},
    {PHASE_TRIGGERS, NOT_MADE,
     "SELECT 'grants on', c.oid::regclass::text, c.oid, string_agg(format('GRANT %s ON %s TO %s%s', privilege_type, "
     "c.oid::regclass, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, CASE WHEN is_grantable THEN "
     "' WITH GRANT OPTION' END), E';\\n'), 'who may use the target is for its owner to say' FROM pg_class c, "
     "aclexplode(relacl) WHERE grantee <> relowner AND " IS_USERS_RELATION("c.oid") " GROUP BY c.oid ORDER BY c.oid"},
    {PHASE_TRIGGERS, NOT_MADE,
     "SELECT 'grants on routine', p.oid::regprocedure::text, 0, string_agg(format('GRANT EXECUTE ON ROUTINE %s TO %s', "
     "p.oid::regprocedure, grantee::regrole), E';\\n'), 'who may use the target is for its owner to say' FROM pg_proc p, "
     "aclexplode(proacl) WHERE grantee NOT IN (0, proowner) AND " IS_USERS("pg_proc", "p.oid") " GROUP BY p.oid "
     "ORDER BY p.oid"},
    /* Applications keep secrets in settings, so no value is shown. */
    {PHASE_TRIGGERS, NOT_MADE,
     "SELECT DISTINCT 'setting', split_part(setting, '=', 1), 0, NULL, 'ALTER DATABASE or ALTER ROLE has set it in the "
     "source; pg_db_role_setting has its value' FROM pg_db_role_setting, unnest(setconfig) setting WHERE setdatabase = "
     "(SELECT oid FROM pg_database WHERE datname = current_database()) AND setrole = 0 OR setting ~ '^search_path=' AND "
     "setrole = (SELECT oid FROM pg_roles WHERE rolname = session_user) ORDER BY 2"},
    {PHASE_TRIGGERS, NOT_MADE,
     "SELECT type, identity, 0, NULL, 'Rowferry does not read objects of this kind; pg_dump shows it' FROM ("
     "SELECT tableoid, oid FROM pg_operator UNION ALL SELECT tableoid, oid FROM pg_opclass "
     "UNION ALL SELECT tableoid, oid FROM pg_cast UNION ALL SELECT tableoid, oid FROM pg_event_trigger "
     "UNION ALL SELECT tableoid, oid FROM pg_ts_config UNION ALL SELECT tableoid, oid FROM pg_ts_dict "
     "UNION ALL SELECT tableoid, oid FROM pg_statistic_ext UNION ALL SELECT tableoid, oid FROM pg_publication "
     "UNION ALL SELECT tableoid, oid FROM pg_foreign_server UNION ALL SELECT tableoid, oid FROM pg_class WHERE relkind "
     "= 'f') o (catalog, id), pg_identify_object(catalog, id, 0) WHERE id >= 16384 AND NOT EXISTS (SELECT FROM "
     "pg_depend WHERE classid = catalog AND objid = id AND deptype IN ('e', 'i')) "
     "UNION ALL SELECT 'the', 'large objects', 0, NULL, 'they are in no table; pg_dump copies them' WHERE EXISTS "
     "(SELECT FROM pg_largeobject_metadata)"},
};
/* clang-format on */

/* In a trigger's or a rule's EXTRA, a tab stands for ENABLE or DISABLE. */
static const char *switch_to(const char *word, const char *form, struct arena *arena)
{
    const char *tab = strstr(form, "\t TRIGGER ") ? strstr(form, "\t TRIGGER ") : strstr(form, "\t RULE ");
    return tab ? arena_printf(arena, "%.*s %s%s", (int)(tab - form), form, word, tab + 1) : NULL;
}

static struct sql_object object_of(const struct object_query *query, const struct sql_rows *rows, size_t row)
{
    const char *extra = sql_cell(rows, row, EXTRA);
    struct sql_object object = {sql_cell_text(rows, row, KIND),
                                sql_cell_text(rows, row, NAME),
                                query->phase,
                                sql_cell(rows, row, TABLE_SCHEMA),
                                sql_cell(rows, row, TABLE),
                                sql_cell(rows, row, STATEMENT),
                                .absorbed = query->use == ABSORBED || query->use == SHARED};
    if (query->phase == PHASE_TYPES && query->use != SHARED)
        object.drop = arena_printf(rows->arena, "DROP %s IF EXISTS %s", object.kind, object.name);
    if (query->use == NOT_MADE) {
        object.not_made = extra;
    } else if (!object.sql) {
        object.not_made = "Rowferry does not read this form of it; pg_dump shows it";
    } else if (extra && query->phase == PHASE_TYPES) {
        object.position = extra;
    } else if (extra) {
        object.pause = switch_to("DISABLE", extra, rows->arena);
        object.resume = switch_to("ENABLE", extra, rows->arena);
    }
    return object;
}

/* What a partition has belongs to the table at the top. Before version 12, only one level is followed. */
static bool ask(struct sql_conn *conn, const struct object_query *query, struct sql_rows *rows, struct err *err)
{
    bool has_root = PQserverVersion(pg_conn_of(conn)->pq) >= 120000;
    return sql_runf(
        conn, rows, err,
        "SELECT q.*, CASE WHEN NOT pg_table_is_visible(t.oid) THEN (SELECT nspname FROM pg_namespace WHERE "
        "oid = t.relnamespace) END, t.relname FROM (%s) q (kind, name, relation, statement, extra) LEFT JOIN "
        "LATERAL (SELECT oid, relnamespace, relname FROM pg_class WHERE oid = COALESCE(%s, q.relation::oid) "
        "LIMIT 1) t ON true",
        query->sql,
        has_root ? "pg_partition_root(q.relation::oid)::oid"
                 : "(SELECT inhparent FROM pg_inherits JOIN pg_class p ON p.oid = inhparent WHERE inhrelid = "
                   "q.relation::oid AND relkind = 'p')");
}

bool pg_list_objects(struct sql_conn *conn, struct sql_objects *objects, struct err *err)
{
    *objects = (struct sql_objects){0};
    if (PQserverVersion(pg_conn_of(conn)->pq) < OLDEST_VERSION)
        return err_set(err, ERR_CONFIG, "migrate needs PostgreSQL 11 or later; copy works with this server");
    /* The planner overrates these queries, and would spend longer compiling them than they run. */
    if (!sql_execute(conn, "SET jit = off", NULL, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        struct sql_rows rows = {.arena = conn->login->arena};
        if (!ask(conn, &queries[i], &rows, err))
            return err_wrap(err, "listing its objects");
        for (size_t row = 0; row < rows.rows; row++)
            if (!sql_objects_add(objects, object_of(&queries[i], &rows, row), rows.arena, err))
                return false;
    }
    return true;
}
