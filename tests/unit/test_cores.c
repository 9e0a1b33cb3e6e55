/* Fair shares of the cores, on a simulated clock. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "compute/base/util.h"
#include "compute/engine/cores.h"

#define TICK 1e-3
#define MAX_CLIENTS 128

/* It sends its next task as soon as it has the answer to the last. */
struct client {
    struct queue_entry entry;
    int class, ticks, left, sent_at;
    bool runs;
    int done, longest; /* Tasks; the ticks that the slowest took. */
};

struct machine {
    struct cores cores;
    struct client clients[MAX_CLIENTS];
    int count, now;
    uint64_t sent;
};

static void send(struct machine *machine, struct client *client)
{
    client->left = client->ticks;
    client->sent_at = machine->now;
    client->entry.order = machine->sent++;
    queue_add(&machine->cores.queues[client->class], &client->entry);
}

static struct client *add_clients(struct machine *machine, int count, int ticks, bool urgent)
{
    struct client *first = &machine->clients[machine->count];
    for (struct client *client = first; client < first + count; client++) {
        *client = (struct client){.class = core_class(ticks * TICK, urgent), .ticks = ticks};
        send(machine, client);
    }
    machine->count += count;
    return first;
}

static void start_what_may(struct machine *machine)
{
    for (struct queue_entry *entry; (entry = cores_next(&machine->cores));) {
        queue_count_busy(entry->queue, entry, 1);
        queue_remove(entry);
        CONTAINER_OF(entry, struct client, entry)->runs = true;
    }
    assert_true(cores_busy(&machine->cores) <= machine->cores.limit + 1);
}

static void stop(struct machine *machine, struct client *client)
{
    client->runs = false;
    queue_count_busy(&machine->cores.queues[client->class], &client->entry, -1);
}

static void run_for(struct machine *machine, int ticks)
{
    struct client *end = machine->clients + machine->count;
    for (int i = 0; i < ticks; i++) {
        for (struct client *client = machine->clients; client < end; client++) {
            start_what_may(machine);
            if (client->runs && cores_should_pause(&machine->cores, client->class)) {
                stop(machine, client);
                queue_add(&machine->cores.queues[client->class], &client->entry);
            }
        }
        machine->now++;
        for (struct client *client = machine->clients; client < end; client++) {
            if (client->runs)
                cores_charge(&machine->cores, client->class, TICK);
            if (!client->runs || --client->left)
                continue;
            stop(machine, client);
            client->done++;
            if (machine->now - client->sent_at > client->longest)
                client->longest = machine->now - client->sent_at;
            send(machine, client);
        }
    }
}

static int ticks_of(const struct client *clients, int count)
{
    int ticks = 0;
    for (const struct client *client = clients; client < clients + count; client++)
        ticks += client->done * client->ticks + client->ticks - client->left;
    return ticks;
}

static void a_short_task_waits_for_no_backlog_of_long_ones(void **state)
{
    struct machine machine = {0};
    cores_init(&machine.cores, 16);
    struct client *heavy = add_clients(&machine, 100, 200, false);
    run_for(&machine, 500);
    struct client *light = add_clients(&machine, 1, 9, false);
    run_for(&machine, 1500);
    assert_int_equal(light->longest, 9);
    assert_true(ticks_of(heavy, 100) >= 15 * 2000);
}

static void a_flood_of_short_tasks_leaves_long_ones_half_of_the_time(void **state)
{
    for (int limit = 1; limit <= 8; limit *= 2) {
        struct machine machine = {0};
        cores_init(&machine.cores, limit);
        struct client *light = add_clients(&machine, 64, 1, false);
        struct client *heavy = add_clients(&machine, 8, 500, false);
        run_for(&machine, 1000);
        int light_ticks = ticks_of(light, 64), all = light_ticks + ticks_of(heavy, 8);
        assert_in_range(100 * light_ticks, 45 * all, 55 * all);
    }
}

static void high_priority_gets_most_of_the_time_but_not_all(void **state)
{
    struct machine machine = {0};
    cores_init(&machine.cores, 2);
    struct client *normal = add_clients(&machine, 8, 20, false);
    struct client *urgent = add_clients(&machine, 8, 20, true);
    run_for(&machine, 4000);
    assert_in_range(ticks_of(urgent, 8), 8 * ticks_of(normal, 8), 32 * ticks_of(normal, 8));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_task_waits_for_no_backlog_of_long_ones),
        cmocka_unit_test(a_flood_of_short_tasks_leaves_long_ones_half_of_the_time),
        cmocka_unit_test(high_priority_gets_most_of_the_time_but_not_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
