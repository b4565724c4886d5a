# The short-lived container that applies network and disk faults to a node.
FROM alpine:3.22
RUN apk add --no-cache nftables iproute2-tc
