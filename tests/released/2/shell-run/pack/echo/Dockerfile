ARG ORCHESTRATE_BASE
FROM $ORCHESTRATE_BASE
CMD ["sh", "-c", "echo The notes are open.; exec sleep 600"]
