#include "table/result_cache.h"

#include "fixture.h"

TestSuite(result_cache, .init = fixture_setup, .fini = fixture_teardown);

/* What one process has. */
struct session {
    struct report report;
    struct buffer messages;
    struct index *index;
    struct result_cache *cache;
    uint64_t source_stamp;
};

/* A result whose content is its name, repeated. */
struct item {
    struct session *session;
    const char *name, *warning;
    uint64_t stamp;
    enum retention retention;
    bool reads_all_files;
    struct item *dependency;
    int first_attempt_rc;

    struct result result;
    struct block_list blocks;
    bool was_loaded;
    unsigned attempt_count;
};

constexpr size_t BLOCK_COUNT = 3;

static void append_message(void *messages, const char *message)
{
    buffer_printf(messages, "%s;", message);
}

static int get_source_stamp(void *session, uint64_t *stamp, struct error *)
{
    *stamp = ((struct session *)session)->source_stamp;
    return 0;
}

static const char *get_no_path(void *, size_t)
{
    return nullptr;
}

static void open_session(struct session *session, uint64_t source_stamp)
{
    struct error err;
    *session = (struct session){.source_stamp = source_stamp};
    report_init(&session->report, append_message, &session->messages);
    struct index_options options = {"cache", "/trace", .size_limit = 64 * MIB, .path_at = get_no_path};
    cr_assert_eq(index_open(&options, &session->index, &err), 0, "%s", err.text);
    session->cache = result_cache_new(
        &(struct result_cache_options){session->index, &fixture.store, &session->report, get_source_stamp, session});
}

/* Saves the index, and frees the items' blocks. `items` ends with nullptr. */
static void close_session(struct session *session, const char *expected_messages, struct item *const *items)
{
    struct index_writer *writer;
    struct error err;
    cr_assert_str_eq(buffer_string(&session->messages), expected_messages);
    cr_assert_eq(index_writer_new(session->index, &writer, &err), 0, "%s", err.text);
    cr_assert_eq(index_writer_commit(writer, &err), 0, "%s", err.text);
    index_close(session->index);
    result_cache_free(session->cache);
    report_free(&session->report);
    buffer_free(&session->messages);
    for (; *items != nullptr; items++) {
        block_list_free(&fixture.store, &(*items)->blocks);
        (*items)->result = (struct result){};
    }
    fixture_assert_all_released();
}

static int compute_item(struct item *item);

static int load_or_compute(void *context, struct error *err)
{
    struct item *item = context;
    struct session *session = item->session;
    struct index_key key = {index_name(INDEX_DERIVED, item->name, 0), .stamp = item->stamp};
    int rc = result_cache_load(session->cache, &key, item->retention, &item->blocks, &item->was_loaded, err);
    if (rc != 0 || item->was_loaded || (item->dependency != nullptr && (rc = compute_item(item->dependency)) != 0))
        return rc;
    bool is_retry = item->first_attempt_rc != 0 && item->attempt_count++ > 0;
    if (item->warning != nullptr && !is_retry)
        report_warning(&session->report, "%s", item->warning);
    if (item->reads_all_files)
        result_depend_on_all_files(&session->report);
    if (item->first_attempt_rc != 0 && !is_retry)
        return item->first_attempt_rc;
    for (uint16_t tag = 0; rc == 0 && tag < BLOCK_COUNT; tag++)
        rc = block_list_append(&fixture.store, &item->blocks,
                               &(struct buffer){(uint8_t *)item->name, .length = strlen(item->name)}, tag, err);
    result_cache_add(session->cache, &key, item->retention, &item->blocks);
    return rc;
}

static int compute_item(struct item *item)
{
    struct error err;
    return result_compute(&item->result, &item->session->report, load_or_compute, item, &err);
}

static void assert_item(struct item *item, bool expects_load)
{
    struct buffer content = {};
    struct error err;
    cr_assert_eq(compute_item(item), 0);
    cr_assert_eq(item->was_loaded, expects_load, "%s", item->name);
    cr_assert_eq(item->blocks.blocks.count, BLOCK_COUNT);
    for (size_t index = 0; index < BLOCK_COUNT; index++) {
        cr_assert_eq(block_list_get(&fixture.store, &item->blocks, index, &content, &err), 0);
        cr_assert_str_eq(buffer_string(&content), item->name);
        cr_assert_eq(block_list_get_block(&item->blocks, index).tag, index);
    }
    buffer_free(&content);
}

Test(result_cache, a_result_is_loaded_until_its_stamp_changes)
{
    struct session session;
    struct item item = {&session, .name = "item"};
    for (uint64_t round = 0; round < 4; round++) {
        item.stamp = round / 2;
        open_session(&session, round);
        assert_item(&item, round % 2 == 1);
        close_session(&session, "", (struct item *[]){&item, nullptr});
    }
}

Test(result_cache, a_loaded_result_repeats_its_warnings_and_those_of_its_dependencies)
{
    struct session session;
    struct item inner = {&session, .name = "inner", .warning = "first"};
    struct item unrelated = {&session, .name = "unrelated", .warning = "other"};
    struct item outer = {&session, .name = "outer", .warning = "second", .dependency = &inner};
    open_session(&session, 0);
    assert_item(&inner, false);
    assert_item(&unrelated, false);
    assert_item(&outer, false);
    close_session(&session, "first;other;second;", (struct item *[]){&inner, &unrelated, &outer, nullptr});
    open_session(&session, 0);
    assert_item(&outer, true);
    assert_item(&inner, true);
    close_session(&session, "first;second;", (struct item *[]){&inner, &outer, nullptr});
}

Test(result_cache, the_warnings_of_an_interrupted_attempt_are_saved)
{
    struct session session;
    struct item item = {&session, .name = "item", .warning = "raised once", .first_attempt_rc = EINTR};
    open_session(&session, 0);
    cr_assert_eq(compute_item(&item), EINTR);
    assert_item(&item, false);
    close_session(&session, "raised once;", (struct item *[]){&item, nullptr});
    open_session(&session, 0);
    assert_item(&item, true);
    close_session(&session, "raised once;", (struct item *[]){&item, nullptr});
}

Test(result_cache, a_dependency_on_all_files_is_inherited_and_invalidates)
{
    struct session session;
    struct item inner = {&session, .name = "inner", .reads_all_files = true};
    struct item outer = {&session, .name = "outer", .dependency = &inner}, local = {&session, .name = "local"};
    for (uint64_t round = 0; round < 4; round++) {
        open_session(&session, round / 2 * 100);
        assert_item(&outer, round % 2 == 1);
        assert_item(&local, round > 0);
        close_session(&session, "", (struct item *[]){&inner, &outer, &local, nullptr});
    }
}

Test(result_cache, results_beyond_the_allowance_are_dropped_in_order_of_retention)
{
    struct session session;
    struct item items[] = {{&session, .name = "a", .retention = RETAIN_ALWAYS},
                           {&session, .name = "b", .retention = RETAIN_IF_SPACE},
                           {&session, .name = "c", .retention = RETAIN_IF_SPARE_SPACE}};
    /* The allowance in items, and how many items the round finds in the index. */
    static const size_t ROUNDS[][2] = {{3, 0}, {2, 3}, {0, 2}, {3, 1}, {3, 3}};
    for (size_t round = 0; round < COUNT_OF(ROUNDS); round++) {
        open_session(&session, 0);
        for (size_t i = 0; i < COUNT_OF(items); i++)
            assert_item(&items[i], i < ROUNDS[round][1]);
        uint64_t item_size = block_list_get_packed_size(&items[0].blocks) + BLOCK_COUNT * INDEX_ENTRY_OVERHEAD;
        result_cache_set_allowance(session.cache, ROUNDS[round][0] * item_size);
        close_session(&session, "", (struct item *[]){&items[0], &items[1], &items[2], nullptr});
    }
}

/* More facts than a segment of the log and a batch of each partition of slots hold. */
Test(result_cache, many_facts_are_stored_in_blocks_saved_and_merged_with_the_saved_ones)
{
    constexpr uint64_t FACT_COUNT = 50'000;
    struct session session;
    for (uint64_t round = 0; round < 3; round++) {
        open_session(&session, 0);
        size_t mismatch_count = 0;
        for (uint64_t i = 0; i < FACT_COUNT; i++) {
            struct index_key key = {index_name(INDEX_DERIVED, "fact", i), .stamp = 1};
            uint64_t number = 0;
            if (round == 2)
                mismatch_count += !result_cache_find_number(session.cache, &key, &number) || number != i + (i % 4 != 0);
            else if (round == 0 || i % 4 != 0)
                result_cache_add_number(session.cache, &key, i + round);
        }
        cr_assert_eq(mismatch_count, 0);
        cr_assert_eq(index_has_news(session.index), round < 2);
        cr_assert_eq(fixture.budget.reserved_by[BUDGET_BLOCKS] > 0, round < 2);
        close_session(&session, "", (struct item *[]){nullptr});
    }
}

Test(result_cache, a_repeated_warning_takes_constant_memory)
{
    struct report_recorder recorder = {};
    report_swap_recorder(&recorder);
    for (int i = 0; i < 10'000; i++)
        report_warning(&fixture.report, "warning %d", i % 3);
    const struct report_log *log = nullptr;
    cr_assert_lt(recorder.message_indexes.count, 10);
    report_copy_log(&fixture.report, &log);
    cr_assert_eq(log->count, 3);
    report_swap_recorder(nullptr);
    free(recorder.message_indexes.items);
}
