# One process runs every platform that has a token, and answers. On Heroku, start it with: heroku ps:scale bot=1
# It needs REDIS_URL on a host that wipes its disk at each restart, as Heroku does.
bot: footnote run

# To scale out, use these instead, with any number of workers.
# Name the first `web` if Slack calls it over HTTP.
# slack: footnote run slack
# discord: footnote run discord
# worker: footnote run worker
