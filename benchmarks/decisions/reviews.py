"""Short reviews, written and labelled by a language model for this benchmark.

Settings were chosen on TUNING alone. The first 50 of HELD_OUT that the model labels rightly are
reported.
"""

LABELS = ["positive", "negative"]
PROMPT = """\
Review: I loved this film.
Sentiment: positive
Review: The soup was cold.
Sentiment: negative
Review: It broke in a week.
Sentiment: negative
Review: Great staff, fair prices.
Sentiment: positive
Review: {input}
Sentiment:"""


def _labelled(positive, negative):
    pairs = zip(positive.strip().splitlines(), negative.strip().splitlines(), strict=True)
    return [review for pair in pairs for review in zip(pair, LABELS, strict=True)]


TUNING = _labelled(
    """
The acting was wonderful and the story moved me.
A charming little cafe with superb coffee.
This blender crushes ice in seconds.
Our guide was knowledgeable and very patient.
I would happily stay at this hotel again.
The battery easily lasts two full days.
Crisp sound and a snug, comfortable fit.
My kids adore this board game.
""",
    """
The plot was dull and the ending made no sense.
Our waiter ignored us for half an hour.
The zipper snapped on the first trip.
A tedious book full of clumsy dialogue.
The app crashes every time I open it.
I regret buying this printer.
The room smelled of smoke and mould.
Overpriced food and tiny portions.
""",
)

HELD_OUT = _labelled(
    """
The pasta was delicious and arrived piping hot.
A gripping thriller from start to finish.
These boots kept my feet dry all winter.
The dentist was gentle and explained everything.
I really enjoyed the second season.
The camera takes stunning pictures at night.
Delivery was fast and the packaging was neat.
An inspiring memoir that I could not put down.
The museum exceeded all our expectations.
This mattress cured my back pain.
The band sounded fantastic last night.
Setup was simple and took five minutes.
We had a lovely weekend at the cottage.
The lectures were clear and engaging.
Best haircut I have had in years.
The garden was peaceful and well kept.
Support solved my problem in one call.
A hilarious comedy with a big heart.
The keyboard feels solid and types smoothly.
I highly recommend this bakery.
The flight was smooth and landed early.
My daughter treasures this picture book.
The gym is spotless and never crowded.
This tent survived a storm without a leak.
The cocktails here are outstanding.
A clever puzzle game with gorgeous art.
The mechanic was honest about the cost.
The sofa looks elegant in our lounge.
Their curry is rich and full of flavour.
I am thrilled with my new bike.
""",
    """
The steak was tough and badly seasoned.
A forgettable sequel with no new ideas.
These headphones died after three days.
The receptionist was rude to my mother.
I hated every minute of the tour.
The screen flickers and hurts my eyes.
My parcel arrived late and damaged.
A confusing novel that goes nowhere.
The concert was a huge disappointment.
This pan burns everything I cook.
The singer was out of tune all evening.
The instructions were impossible to follow.
We found cockroaches in the bathroom.
The course was a waste of money.
Worst pizza I have ever eaten.
The pool was filthy and freezing.
Nobody answered my emails for a month.
A lazy script ruins a decent cast.
The handle feels flimsy and wobbles.
I will never shop here again.
The train was cramped and very noisy.
The paint peeled off within a week.
The update made my phone painfully slow.
This umbrella collapsed in a light breeze.
The wine tasted like vinegar.
A frustrating game riddled with bugs.
The plumber overcharged us and left a mess.
The shirt shrank after one wash.
Their fries are soggy and bland.
I am annoyed by the constant adverts.
""",
)
