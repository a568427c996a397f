"""Counting questions, ratings, time and cost, and reporting them. Nothing here touches the store."""
