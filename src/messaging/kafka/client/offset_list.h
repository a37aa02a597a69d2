/* offset_list.h: librdkafka's list of partitions, each with an offset. */
#ifndef MESSAGING_KAFKA_CLIENT_OFFSET_LIST_H
#define MESSAGING_KAFKA_CLIENT_OFFSET_LIST_H

#include "messaging/kafka/client/librdkafka.h"

typedef rd_kafka_topic_partition_list_t offset_list;

static inline void offset_list_drop(offset_list **list)
{
    if (*list)
        rd.topic_partition_list_destroy(*list);
}
#define AUTO_OFFSETS __attribute__((cleanup(offset_list_drop))) offset_list

static inline rd_kafka_resp_err_t offset_list_first_error(const offset_list *list)
{
    for (int i = 0; list && i < list->cnt; i++)
        if (list->elems[i].err)
            return list->elems[i].err;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

#endif
